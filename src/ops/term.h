// Lowerings and gradients of element-wise ops, written as formulas.
#pragma once

#include <concepts>
#include <type_traits>

#include "core/representation.h"
#include "ops/gradient.h"

namespace runnel {

// A value whose arithmetic emits calls. A number in a formula takes the dtype of the term beside
// it.
class Term {
 public:
  Term(Builder& b, Value* value) : b_(&b), value_(value) {}

  operator Value*() const { return value_; }
  Value* operator->() const { return value_; }
  Builder& builder() const { return *b_; }

  // x("Pow", 3) is the op Pow of x and 3.
  template <class... Operands>
  Term operator()(std::string_view op, Operands... more) const {
    return {*b_, (*b_)(op, {value_, Like(more)...})};
  }
  Term With(const Attrs& attrs, std::string_view op, std::same_as<Term> auto... more) const {
    return {*b_, (*b_)(op, {value_, more...}, attrs)};
  }

  Term Like(double number) const { return {*b_, b_->Scalar(value_, number)}; }
  static Term Like(Term term) { return term; }
  Term As(DType dtype) const {
    return dtype == value_->dtype ? *this : Term(*b_, b_->Cast(value_, dtype));
  }
  // The conjugate, which for a real term is the term.
  Term Conj() const { return IsComplex(value_->dtype) ? (*this)("Conj") : *this; }
  // Real, Imag, ComplexAbs or Angle.
  Term Part(std::string_view op) const { return With({{"Tout", PartOf(value_->dtype)}}, op); }
  // The complex number with this real part.
  Term PlusI(Term imag) const {
    return With({{"Tout", ComplexOf(value_->dtype)}}, "Complex", imag);
  }

  Term operator-() const { return (*this)("Neg"); }

 private:
  Builder* b_;
  Value* value_;
};

// Two terms, or a term and a number.
template <class A, class B>
concept TermPair = (std::same_as<A, Term> && (std::same_as<B, Term> || std::is_arithmetic_v<B>)) ||
                   (std::is_arithmetic_v<A> && std::same_as<B, Term>);

inline Term FirstTerm(Term a, auto /*b*/) { return a; }
inline Term FirstTerm(double a, Term b) { return b.Like(a); }

// clang-format off
template <class A, class B> requires TermPair<A, B> Term operator+(A a, B b) { return FirstTerm(a, b)("AddV2", b); }
template <class A, class B> requires TermPair<A, B> Term operator-(A a, B b) { return FirstTerm(a, b)("Sub", b); }
template <class A, class B> requires TermPair<A, B> Term operator*(A a, B b) { return FirstTerm(a, b)("Mul", b); }
template <class A, class B> requires TermPair<A, B> Term operator/(A a, B b) { return FirstTerm(a, b)("RealDiv", b); }
// clang-format on

// `yes` where the condition holds, and `no` elsewhere.
template <class A, class B>
  requires TermPair<A, B>
Term Where(Term condition, A yes, B no) {
  const Term first = FirstTerm(yes, no);
  return condition("SelectV2", first, first.Like(no));
}

// The `lower` of an op that is `formula` of its one or two inputs.
template <class Formula>
constexpr auto Composed(Formula /*formula*/) {
  return +[](Builder& b, const Call& c) -> Lowered {
    if constexpr (std::is_invocable_v<Formula, Term>) {
      return {Formula()(Term(b, c.inputs[0]))};
    } else {
      return {Formula()(Term(b, c.inputs[0]), Term(b, c.inputs[1]))};
    }
  };
}

// The same for complex inputs only.
template <class Formula>
constexpr auto IfComplex(Formula /*formula*/) {
  return +[](Builder& b, const Call& c) {
    return IsComplex(c.dtype(0)) ? Composed(Formula())(b, c) : Lowered();
  };
}

// The `gradient` of y = f(x), from formula(x, y, gradient of y).
template <class Formula>
constexpr auto Derivative(Formula /*formula*/) {
  return +[](Builder& b, const Call& c, const Values& gradients) -> Values {
    return {Formula()(Term(b, c.inputs[0]), Term(b, c.outputs[0]), Term(b, gradients[0]))};
  };
}

// The `gradient` of z = f(x, y), from formula(x, y, z, gradient of z), which gives two Values or
// nulls. Those are summed over the axes along which their inputs were broadcast.
template <class Formula>
constexpr auto Partials(Formula /*formula*/) {
  return +[](Builder& b, const Call& c, const Values& gradients) {
    Values partials = Formula()(Term(b, c.inputs[0]), Term(b, c.inputs[1]), Term(b, c.outputs[0]),
                                Term(b, gradients[0]));
    for (const int i : {0, 1}) {
      if (partials[i] && c.shape(1 - i).rank() != 0)
        partials[i] = SumToShapeOf(b, partials[i], c.inputs[i]);
    }
    return partials;
  };
}

}  // namespace runnel

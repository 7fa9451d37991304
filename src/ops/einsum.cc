// Einstein summation, as views, sums and one batched product.
#include <map>

#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/matmul.h"
#include "ops/term.h"

namespace runnel {
namespace {

// One label for each axis: its letter, or a negative number for an axis within the ellipsis,
// counted from the right so that broadcasting lines them up.
using Labels = std::vector<int>;

bool Has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

// The text of each input, and then of the output.
std::vector<std::string> SplitEquation(const Call& c) {
  std::string text = c.String("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const size_t comma = std::min(arrow, text.find(','));
  Require(arrow != std::string::npos && c.arity() == (comma < arrow ? 2 : 1),
          "'{}' is not an equation for {} inputs", text, c.arity());
  std::vector<std::string> terms = {text.substr(0, comma)};
  if (comma < arrow) terms.push_back(text.substr(comma + 1, arrow - comma - 1));
  terms.push_back(text.substr(arrow + 2));
  return terms;
}

struct Equation {
  explicit Equation(const Call& c) {
    const std::string& text = c.String("equation");
    const std::vector<std::string> terms = SplitEquation(c);
    int widest = 0;
    for (int i = 0; i < c.arity(); ++i) {
      const std::string& term = terms[i];
      const int hidden = term.find("...") == std::string::npos
                             ? 0
                             : c.shape(i).rank() - static_cast<int>(term.size() - 3);
      inputs.push_back(Parse(term, hidden));
      Require(std::ssize(inputs[i]) == c.shape(i).rank(), "'{}' does not fit the shape {}", term,
              c.shape(i));
      widest = std::max(widest, hidden);
      for (int axis = 0; axis < c.shape(i).rank(); ++axis)
        Record(inputs[i][axis], c.shape(i)[axis]);
    }
    inflated = Parse(terms.back(), widest);
    Require(widest == 0 || Has(inflated, -1), "the output of '{}' needs an ellipsis", text);
    for (const int label : inflated) {
      Require(dims.contains(label), "an output label of '{}' is in no input", text);
      if (!Has(output, label)) output.push_back(label);
    }
  }

  static Labels Parse(std::string_view term, int hidden) {
    Labels labels;
    for (; !term.empty(); term.remove_prefix(1)) {
      if (term.starts_with("...")) {
        for (; hidden > 0; --hidden) labels.push_back(-hidden);
        term.remove_prefix(2);
      } else {
        labels.push_back(static_cast<unsigned char>(term[0]));
      }
    }
    return labels;
  }

  void Record(int label, int64_t dim) {
    int64_t& known = dims.try_emplace(label, dim).first->second;
    known = (label < 0 ? Broadcast({known}, {dim}) : Unify({known}, {dim}))[0];
  }

  Shape DimsOf(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.Append(dims.at(label));
    return shape;
  }

  std::vector<Labels> inputs;
  Labels inflated, output;  // As written, and without repeats.
  std::map<int, int64_t> dims;
};

Labels Join(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// `x`, whose axes are `from`, with the axes `to`: diagonals are taken, axes of length one are
// stretched, and the labels that `to` lacks are summed over.
Value* Arrange(Builder& b, const Equation& e, Value* x, const Labels& from, const Labels& to) {
  Labels order = to;
  Ints summed;
  for (const int label : from) {
    if (Has(order, label)) continue;
    summed.push_back(std::ssize(order));
    order.push_back(label);
  }
  const StridedView dense = StridedView::Dense(x->shape);
  StridedView view = {0, e.DimsOf(order).ToInts(), Ints(order.size())};
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (dense.dims[axis] != 1)
      view.strides[std::ranges::find(order, from[axis]) - order.begin()] += dense.strides[axis];
  }
  return b("Sum", {b.View(x, std::move(view)), b.Vector(summed)});
}

// Puts `x`, whose axes are the output's, on the diagonals that repeated labels stand for.
Value* Inflate(Builder& b, const Equation& e, Value* x) {
  const Shape shape = e.DimsOf(e.inflated);
  Shape thin = shape;
  Value* on_diagonal = nullptr;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t first = std::ranges::find(e.inflated, e.inflated[axis]) - e.inflated.begin();
    if (first == axis) continue;
    thin[axis] = 1;
    const auto index = [&](int64_t along) {
      Ints dims(shape.rank(), 1);
      dims[along] = shape[along];
      return b.Reshape(b("Range", {b.Int32(0), b.Int32(shape[along]), b.Int32(1)}), dims);
    };
    Value* equal = b("Equal", {index(first), index(axis)});
    on_diagonal = on_diagonal ? b("LogicalAnd", {on_diagonal, equal}) : equal;
  }
  return on_diagonal ? b("SelectV2", {on_diagonal, b.Reshape(x, thin), b.Scalar(x, 0)}) : x;
}

Value* Contract(Builder& b, const Call& c, const Equation& e) {
  if (c.arity() == 1) return Arrange(b, e, c.inputs[0], e.inputs[0], e.output);
  Labels batch;
  Labels free[2];
  Labels summed;
  for (const int label : e.output) {
    const bool in[] = {Has(e.inputs[0], label), Has(e.inputs[1], label)};
    (in[0] && in[1] ? batch : free[in[1]]).push_back(label);
  }
  for (const int label : e.inputs[0]) {
    if (Has(e.inputs[1], label) && !Has(e.output, label) && !Has(summed, label))
      summed.push_back(label);
  }
  // An operand whose last axis would have to move is handed over transposed instead.
  const auto operand = [&](int i, Labels rows, Labels columns, bool& transposed) {
    transposed = !e.inputs[i].empty() && Has(rows, e.inputs[i].back());
    if (transposed) std::swap(rows, columns);
    Value* x = Arrange(b, e, c.inputs[i], e.inputs[i], Join({batch, rows, columns}));
    return b.Reshape(x,
                     {e.DimsOf(batch).count(), e.DimsOf(rows).count(), e.DimsOf(columns).count()});
  };
  // The operand that has the output's last axis goes on the right.
  const int right = e.output.empty() || !Has(free[0], e.output.back()) ? 1 : 0;
  bool transposed[2];
  const Values operands = {operand(1 - right, free[1 - right], summed, transposed[0]),
                           operand(right, summed, free[right], transposed[1])};
  Value* product = EmitProduct(b, operands[0], operands[1], transposed[0], transposed[1]);
  const Labels labels = Join({batch, free[1 - right], free[right]});
  return Arrange(b, e, b.Reshape(product, e.DimsOf(labels)), labels, e.output);
}

// For each input: contracts the gradient with the other input, sums what was broadcast, and then
// spreads that over the labels that were summed or repeated.
Values EinsumGradient(Builder& b, const Call& c, const Values& g) {
  const std::vector<std::string> terms = SplitEquation(c);
  const bool ellipsis = c.String("equation").find('.') != std::string::npos;
  const auto einsum = [&](const std::string& equation, Values inputs) {
    return b("Einsum", std::move(inputs), {{"equation", equation}});
  };
  Values result;
  for (int i = 0; i < c.arity(); ++i) {
    const std::string& own = terms[i];
    const std::string others = c.arity() == 2 ? terms[2] + "," + terms[1 - i] : terms[1];
    std::string kept = ellipsis ? "..." : "";
    bool summed = false;
    for (const char label : own) {
      if (kept.find(label) != std::string::npos) continue;
      if (others.find(label) != std::string::npos) {
        kept += label;
      } else {
        summed = true;
      }
    }
    Values operands = {g[0]};
    if (c.arity() == 2) operands.push_back(Term(b, c.inputs[1 - i]).Conj());
    Value* x = einsum(fmt::format("{}->{}", others, kept), operands);
    if (ellipsis) x = SumToShapeOf(b, x, einsum(fmt::format("{}->{}", own, kept), {c.inputs[i]}));
    result.push_back(
        summed ? einsum(fmt::format("{},{}->{}", kept, own, own), {x, b("OnesLike", {c.inputs[i]})})
               : einsum(fmt::format("{}->{}", kept, own), {x}));
  }
  return result;
}

constexpr Op kOps[] = {
    {.signature = "Einsum(inputs: N*T) -> (output: T) {equation: string}",
     .summary = "Einstein summation: a sum of products of one or two tensors, by an `equation` "
                "such as 'ij,jk->ik'.",
     .shape =
         [](Call& c) {
           const Equation equation(c);
           c.out() = equation.DimsOf(equation.inflated);
         },
     .expand = [](Builder& b, const Call& c) -> Lowered {
       const Equation equation(c);
       return Inflate(b, equation, Contract(b, c, equation));
     },
     .gradient = EinsumGradient,
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel

// Einstein summation, as views, sums and one batched product.
#include <map>

#include "ops/family.h"

namespace runnel {
namespace {

// One label for each axis: its letter, or a negative number for an axis within the ellipsis,
// counted from the right so that broadcasting lines them up.
using Labels = std::vector<int>;

bool Has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

struct Equation {
  explicit Equation(const Call& c) {
    std::string text = c.String("equation");
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    const size_t comma = std::min(arrow, text.find(','));
    Require(arrow != std::string::npos && c.arity() == (comma < arrow ? 2 : 1),
            "'{}' is not an equation for {} inputs", text, c.arity());
    int widest = 0;
    for (int i = 0; i < c.arity(); ++i) {
      const std::string term =
          i == 0 ? text.substr(0, comma) : text.substr(comma + 1, arrow - comma - 1);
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
    output = Parse(text.substr(arrow + 2), widest);
    Require(widest == 0 || Has(output, -1), "the output of '{}' needs an ellipsis", text);
    for (const int label : output) {
      Require(dims.contains(label), "an output label of '{}' is in no input", text);
      if (std::ranges::count(output, label) > 1)
        Fail(Code::kUnimplemented, "Runnel cannot repeat an output label, as in '{}'", text);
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
  Labels output;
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

Lowered ExpandEinsum(Builder& b, const Call& c) {
  const Equation e(c);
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
  Value* product =
      b("_MatMul", operands, {{"transpose_a", transposed[0]}, {"transpose_b", transposed[1]}});
  const Labels labels = Join({batch, free[1 - right], free[right]});
  return Arrange(b, e, b.Reshape(product, e.DimsOf(labels)), labels, e.output);
}

constexpr Op kOps[] = {
    {.signature = "Einsum(inputs: N*T) -> (output: T) {equation: string}",
     .summary = "A sum of products of one or two tensors, in index notation.",
     .shape =
         [](Call& c) {
           const Equation equation(c);
           c.out() = equation.DimsOf(equation.output);
         },
     .expand = ExpandEinsum},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel

#include "cli/input/source.h"

#include "cli/input/elements.h"
#include "format/letter_case.h"

namespace runnel::cli {
namespace {

class TensorSource : public Source {
 public:
  TensorSource(std::string name, const Endpoint& input, Tensor tensor, bool has_rows)
      : Source(std::move(name), {input}),
        tensor_(std::move(tensor)),
        rows_(has_rows && tensor_.rank() > 0 && tensor_.count() > 0 ? tensor_.dim(0) : 0) {}

  TensorVector Read(int64_t rows) override {
    if (rows_ == 0) return {tensor_};
    const int64_t first = next_;
    next_ += std::min(rows, rows_ - first);
    return {tensor_.Slice(first, next_)};
  }
  bool AtEnd() override { return next_ == rows_; }
  double Progress() const override {
    return static_cast<double>(next_) / static_cast<double>(rows_);
  }

 private:
  Tensor tensor_;
  int64_t rows_, next_ = 0;
};

}  // namespace

std::unique_ptr<Source> SourceOf(std::string name, const Endpoint& input, Tensor tensor,
                                 bool has_rows) {
  return std::make_unique<TensorSource>(std::move(name), input, std::move(tensor), has_rows);
}

const Endpoint& OnlyInput(const Endpoints& inputs, std::string_view file) {
  Require(!inputs.empty(), "the model has no input left for {}", Excerpt(file));
  if (inputs.size() == 1) return inputs[0];
  Require(std::ranges::count(inputs, false, &Endpoint::optional) == 1,
          "'{}' does not say which input it is for. Put NAME= before it, from: {}", file,
          NamesOf(inputs));
  return *std::ranges::find(inputs, false, &Endpoint::optional);
}

int FindInput(const Endpoints& inputs, std::string_view name) {
  auto found = std::ranges::find(inputs, name, &Endpoint::name);
  if (found == inputs.end()) {
    const auto alike = [lower = Lowercase(name)](const Endpoint& input) {
      return Lowercase(input.name) == lower || Lowercase(input.name) + ":0" == lower;
    };
    if (std::ranges::count_if(inputs, alike) != 1) return -1;
    found = std::ranges::find_if(inputs, alike);
  }
  return static_cast<int>(found - inputs.begin());
}

std::optional<Shape> Fit(const Shape& shape, const Shape& wanted) {
  // What is done at the front and at the back. A missing batch axis is the likeliest.
  constexpr std::pair<int, int> kChanges[] = {{0, 0},  {1, 0},  {0, 1},  {1, 1},
                                              {-1, 0}, {0, -1}, {1, -1}, {-1, -1}};
  for (const auto& [front, back] : kChanges) {
    if (wanted.has_rank() && shape.rank() + front + back != wanted.rank()) continue;
    if (back > 0 && wanted.back() != 1) continue;
    if ((front < 0 && shape[0] != 1) || (back < 0 && (shape.rank() == 0 || shape.back() != 1)))
      continue;
    Shape changed = shape.Slice(front < 0, shape.rank() - (back < 0));
    if (front > 0) changed = changed.Inserting(0, 1);
    if (back > 0) changed.Append(1);
    if (wanted.CompatibleWith(changed)) return changed;
  }
  return std::nullopt;
}

std::optional<Shape> FitRow(const Shape& row, const Shape& wanted) {
  if (!wanted.has_rank()) return row;
  if (wanted.rank() == 0) return std::nullopt;
  constexpr int64_t kMany = INT64_MAX;
  const std::optional<Shape> rows =
      Fit(row.Inserting(0, kMany), wanted.Slice(1).Inserting(0, kUnknownDim));
  if (!rows || (*rows)[0] != kMany) return std::nullopt;
  return rows->Slice(1);
}

}  // namespace runnel::cli

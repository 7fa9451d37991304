#include "cli/scorer.h"

#include <bit>
#include <cmath>

#include "cli/input/elements.h"
#include "core/representation.h"

namespace runnel::cli {
namespace {

constexpr int64_t kMostRowsTried = 16;

// Kernels are chosen by the number of rows, so their rounding may differ with it: by this much of
// the largest element.
double Tolerance(DType dtype) {
  return IsHalf(dtype) ? 2e-2 : dtype == DType::kFloat ? 1e-4 : 1e-10;
}

bool Agree(const Tensor& a, const Tensor& b) {
  if (a == b) return true;
  if (a.shape() != b.shape() || !IsInexact(a.dtype())) return false;
  const DType part = PartOf(a.dtype());
  const auto doubles = [&](const Tensor& tensor) {
    const Tensor parts(part, {tensor.bytes() / ElementSize(part)}, tensor.data());
    return Convert(parts, DType::kDouble, false, "");
  };
  const Tensor x = doubles(a), y = doubles(b);
  double largest = 0;
  for (const double value : x.flat<double>())
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return std::ranges::equal(x.flat<double>(), y.flat<double>(), [&](double p, double q) {
    return p == q || (std::isnan(p) && std::isnan(q)) ||
           std::abs(p - q) <= Tolerance(part) * largest;
  });
}

}  // namespace

Scorer::Scorer(const Model& model, const SessionOptions& options, const Batches& batches,
               const Endpoints& outputs)
    : model_(model),
      options_(options),
      batches_(batches),
      outputs_(outputs),
      caller_(batches.inputs(), outputs),
      session_(model.Start(options)) {}

TensorVector Scorer::Run(const Batch& batch) { return caller_.Run(*session_, batch.feeds); }

int Scorer::FindDependent(const Batch& batch, const TensorVector& results) {
  const auto position = [&](const Tensor& result) {
    return static_cast<int>(&result - results.data());
  };
  for (const Tensor& result : results) {
    if (result.shape().dim_size(0) != batch.rows) return position(result);
  }
  const int64_t count = std::clamp<int64_t>(batch.rows / 4, 1, kMostRowsTried);
  // From the middle, so that they lose the rows both before and after them.
  const int64_t first = (batch.rows - 1) / 2;
  const TensorVector apart = Run(batches_.Part(batch, first, count));
  for (const Tensor& result : results) {
    if (!Agree(result.Slice(first, first + count), apart[position(result)]))
      return position(result);
  }
  return -1;
}

bool Scorer::CanDivide(const Batch& first) {
  bool can = false;
  // A model may well fail on a part of its input. If the whole fails too, that run says why.
  Catching([&] { can = FindDependent(first, tried_ = Run(first)) < 0; }).IgnoreError();
  if (!can) {
    session_.reset();
    session_ = model_.Start(options_);
  }
  return can;
}

TensorVector Scorer::RunRows(const Batch& batch, int64_t index, TensorVector results) {
  if (index == 0 && !tried_.empty()) return std::exchange(tried_, {});
  if (results.empty()) results = Run(batch);
  if (batches_.guessed() && std::has_single_bit<uint64_t>(index)) {
    const int dependent = FindDependent(batch, results);
    Require(dependent < 0,
            "a row of '{}' depends on other rows, so batches would change it. Run all rows at once "
            "with --batch all, or choose a size",
            dependent < 0 ? "" : outputs_[dependent].name);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor& result = results[i];
    if (stacked_.size() == i)
      stacked_.push_back(batches_.single_examples() ||
                         (batch.rows == 1 && result.shape().dim_size(0) != 1));
    if (stacked_[i]) result = result.View(result.shape().Inserting(0, 1));
    Require(result.shape().dim_size(0) == batch.rows,
            "'{}' is {} for {} rows, so its batches cannot be joined. Pick other results with "
            "--fetch, or use --batch all",
            outputs_[i].name, result.shape(), batch.rows);
  }
  return results;
}

}  // namespace runnel::cli

#pragma once

#include "cli/input/elements.h"
#include "cli/input/source.h"

namespace runnel::cli {

// Gathers one input's values from nested arrays. Its errors lack the file and the line.
class JsonCollector {
 public:
  JsonCollector(const Endpoint& input, bool round)
      : name_(input.name),
        dtype_(TextDType(input)),
        parse_(ParserOf(dtype_)),
        element_size_(ElementSize(dtype_)),
        round_(round) {}

  // The values that follow are rows, from this one on.
  void BeginRows(int64_t first) {
    index_ = {first_row_ = first};
    dims_ = {kUnknownDim};
  }
  int64_t next_row() const { return index_[0]; }

  void Open() {
    if (index_.size() >= kMostNesting) Refuse("is nested too deeply");
    if (rank_ >= 0 && std::ssize(index_) >= rank_) Refuse("is an array, unlike those before it");
    index_.push_back(0);
    if (dims_.size() < index_.size()) dims_.push_back(kUnknownDim);
  }

  void Close() {
    const int64_t length = index_.back();
    if (rank_ < 0) rank_ = std::ssize(index_);
    index_.pop_back();
    int64_t& dim = dims_[index_.size()];
    if (dim != kUnknownDim && dim != length)
      Refuse(fmt::format("has {} elements, but those before it have {}", length, dim));
    dim = length;
    if (!index_.empty()) ++index_.back();
  }

  void Add(std::string_view text) {
    if (rank_ < 0) rank_ = std::ssize(index_);
    if (rank_ != std::ssize(index_)) Refuse("is not an array, unlike those before it");
    if (dtype_ == DType::kString) {
      strings_.emplace_back(text);
    } else {
      if (used_ + element_size_ > std::ssize(plain_)) plain_.resize(2 * used_ + 1024);
      const Loss loss = parse_(text, plain_.data() + used_, round_);
      if (loss != Loss::kNone) Refuse(fmt::format("= {} {}", Excerpt(text), Explain(loss, dtype_)));
      used_ += element_size_;
    }
    if (!index_.empty()) ++index_.back();
  }

  [[noreturn]] void Refuse(std::string_view why) const {
    std::string place = name_;
    for (const int64_t i : index_) place += fmt::format("[{}]", i);
    Fail(Code::kInvalidArgument, "{} {}", place, why);
  }

  // Leaves it empty.
  Tensor Take() {
    if (!index_.empty()) dims_[0] = index_[0] - first_row_;
    Tensor tensor(dtype_, dims_);
    if (dtype_ == DType::kString) {
      std::ranges::copy(strings_, tensor.data<TString>());
    } else {
      std::copy_n(plain_.data(), used_, tensor.data<char>());
    }
    strings_.clear();
    used_ = 0;
    rank_ = -1;
    return tensor;
  }

 private:
  static constexpr size_t kMostNesting = 64;

  std::string name_;
  DType dtype_;
  ElementParser parse_;
  int64_t element_size_;
  bool round_;
  Ints index_, dims_;
  int64_t rank_ = -1, first_row_ = 0, used_ = 0;
  std::vector<char> plain_;
  std::vector<std::string> strings_;
};

}  // namespace runnel::cli

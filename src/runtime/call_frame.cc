#include "core/tensor.h"
#include "runnel/function_runtime.h"

namespace runnel {
namespace {

Status CheckComplete(std::span<const Tensor> rets) {
  for (size_t i = 0; i < rets.size(); ++i) {
    if (!rets[i])
      return {Code::kInternal, fmt::format("result {} has no value: it is on a branch that was not "
                                           "taken, or the call has not run",
                                           i)};
  }
  return {};
}

}  // namespace

FunctionCallFrame::FunctionCallFrame(DataTypeVector arg_types, DataTypeVector ret_types)
    : arg_types_(std::move(arg_types)),
      ret_types_(std::move(ret_types)),
      rets_(ret_types_.size()) {}

Status FunctionCallFrame::SetArgs(std::span<const Tensor> args) {
  return Catching([&] {
    Require(args.size() == num_args(), "expected {} arguments, got {}", num_args(), args.size());
    for (size_t i = 0; i < args.size(); ++i) {
      Require(args[i].dtype() == arg_types_[i], "expected argument {} to be {}, got {}", i,
              arg_types_[i], args[i].dtype());
    }
    args_.assign(args.begin(), args.end());
  });
}

Status FunctionCallFrame::GetRetvals(std::vector<Tensor>* rets) const {
  RUNNEL_RETURN_IF_ERROR(CheckComplete(rets_));
  return Catching([&] { Required(rets, "rets") = rets_; });
}

Status FunctionCallFrame::ConsumeRetvals(std::vector<Tensor>* rets, bool allow_dead_tensors) {
  if (!allow_dead_tensors) RUNNEL_RETURN_IF_ERROR(CheckComplete(rets_));
  return Catching([&] {
    Required(rets, "rets").assign(num_retvals(), Tensor());
    rets->swap(rets_);
  });
}

Status FunctionCallFrame::GetArg(int index, const Tensor** value) const {
  return Catching([&] {
    Require(index >= 0 && index < std::ssize(args_),
            "there is no argument {} among the {} that were set", index, args_.size());
    Required(value, "value") = &args_[index];
  });
}

Status FunctionCallFrame::SetRetval(int index, const Tensor& value) {
  return Catching([&] {
    Require(index >= 0 && index < std::ssize(rets_), "there is no result {} among {}", index,
            rets_.size());
    Require(value.dtype() == ret_types_[index], "expected result {} to be {}, got {}", index,
            ret_types_[index], value.dtype());
    if (rets_[index]) Fail(Code::kInternal, "result {} has been set already", index);
    rets_[index] = value;
  });
}

}  // namespace runnel

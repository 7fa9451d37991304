#pragma once

#include <map>
#include <vector>

#include "runnel/scope.h"
#include "runnel/session.h"

namespace runnel {

// A session over a scope's graph, with tensors given as outputs. It sees nodes that are added
// later. A fault in the scope or in the options is reported by each call.
class ClientSession {
 public:
  using FeedType = std::map<Output, Input::Initializer>;
  using CallableHandle = Session::CallableHandle;

  explicit ClientSession(const Scope& scope, const SessionOptions& options = {});

  Status Run(const OutputList& fetches, std::vector<Tensor>* outputs) const {
    return Run({}, fetches, {}, outputs);
  }
  Status Run(const FeedType& inputs, const OutputList& fetches,
             std::vector<Tensor>* outputs) const {
    return Run(inputs, fetches, {}, outputs);
  }
  Status Run(const FeedType& inputs, const OutputList& fetches,
             const std::vector<Operation>& targets, std::vector<Tensor>* outputs) const {
    return Run({}, inputs, fetches, targets, outputs, nullptr);
  }
  Status Run(const RunOptions& options, const FeedType& inputs, const OutputList& fetches,
             const std::vector<Operation>& targets, std::vector<Tensor>* outputs,
             RunMetadata* metadata, const ThreadPoolOptions& pools = {}) const;

  Status MakeCallable(const CallableOptions& options, CallableHandle* handle) const;
  Status RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                     std::vector<Tensor>* fetches, RunMetadata* metadata,
                     const ThreadPoolOptions& pools = {}) const;
  Status ReleaseCallable(CallableHandle handle) const;

  // Null if the options were bad.
  Session* session() const { return session_.get(); }

 private:
  Status Check() const { return status_.ok() ? scope_.status() : status_; }

  Scope scope_;
  Status status_;
  std::unique_ptr<Session> session_;
};

}  // namespace runnel

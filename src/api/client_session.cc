#include "runnel/client_session.h"

#include "core/error.h"
#include "runtime/request.h"

namespace runnel {

ClientSession::ClientSession(const Scope& scope, const SessionOptions& options) : scope_(scope) {
  status_ =
      Catching([&] { session_ = std::make_unique<Session>(options, scope.graph_as_shared_ptr()); });
}

Status ClientSession::Run(const RunOptions& options, const FeedType& inputs,
                          const OutputList& fetches, const std::vector<Operation>& targets,
                          std::vector<Tensor>* outputs, RunMetadata* metadata,
                          const ThreadPoolOptions& pools) const {
  return Collect(outputs, [&](Session::Receiver receive) {
    RUNNEL_RETURN_IF_ERROR(Check());
    std::vector<Port> fed;
    std::vector<const Tensor*> feeds;
    for (const auto& [output, value] : inputs) {
      RUNNEL_RETURN_IF_ERROR(value.status);
      fed.push_back(output.port());
      feeds.push_back(&value.tensor);
    }
    std::vector<Port> ports(fetches.size());
    std::ranges::transform(fetches, ports.begin(), &Output::port);
    std::vector<const Node*> nodes(targets.size());
    std::ranges::transform(targets, nodes.begin(), &Operation::node);
    return session_->Run({fed, feeds, ports, nodes, &options, metadata, nullptr, pools}, receive);
  });
}

Status ClientSession::MakeCallable(const CallableOptions& options, CallableHandle* handle) const {
  RUNNEL_RETURN_IF_ERROR(Check());
  return session_->MakeCallable(options, handle);
}

Status ClientSession::RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                                  std::vector<Tensor>* fetches, RunMetadata* metadata,
                                  const ThreadPoolOptions& pools) const {
  RUNNEL_RETURN_IF_ERROR(status_);
  return session_->RunCallable(handle, feeds, fetches, metadata, pools);
}

Status ClientSession::ReleaseCallable(CallableHandle handle) const {
  RUNNEL_RETURN_IF_ERROR(status_);
  return session_->ReleaseCallable(handle);
}

}  // namespace runnel

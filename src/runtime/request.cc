#include "runtime/request.h"

#include <set>

namespace runnel {

Signature SignatureOf(const Session::Request& request) {
  return {{request.feed_ports.begin(), request.feed_ports.end()},
          {request.fetches.begin(), request.fetches.end()},
          {request.targets.begin(), request.targets.end()}};
}

bool Matches(const Signature& signature, const Session::Request& request) {
  return std::ranges::equal(signature.feeds, request.feed_ports) &&
         std::ranges::equal(signature.fetches, request.fetches) &&
         std::ranges::equal(signature.targets, request.targets);
}

void CheckSignature(const Graph& graph, const Signature& signature) {
  Require(!signature.fetches.empty() || !signature.targets.empty(),
          "there is nothing to fetch or run");
  for (const Node* target : signature.targets) graph.Check(target);
  for (const Port& feed : signature.feeds) graph.Check(feed);
  for (const Port& fetch : signature.fetches) graph.Check(fetch);
  std::set<Port> fed;
  for (const Port& feed : signature.feeds)
    Require(fed.insert(feed).second, "'{}' is fed more than once", feed.name());
}

NamedRequest::NamedRequest(const Graph& graph, const Session::Names& feeds,
                           const Session::Names& fetches, const Session::Names& targets) {
  const auto lock = graph.Lock();
  const NodeSet& nodes = graph.nodes();
  for (const std::string& name : feeds)
    feed_ports_.push_back(nodes.GetPort(name, Code::kInvalidArgument));
  for (const std::string& name : fetches)
    fetches_.push_back(nodes.GetPort(name, Code::kInvalidArgument));
  for (const std::string& name : targets)
    targets_.push_back(&nodes.Get(SplitInput(name).first, Code::kNotFound));
}

NamedRequest::NamedRequest(const Graph& graph, const NamedTensorList& inputs,
                           const Session::Names& fetches, const Session::Names& targets)
    : NamedRequest(graph, Session::Names(), fetches, targets) {
  const auto lock = graph.Lock();
  for (const auto& [name, tensor] : inputs) {
    feed_ports_.push_back(graph.nodes().GetPort(name, Code::kInvalidArgument));
    feeds_.push_back(&tensor);
  }
}

Status Collect(std::vector<Tensor>* outputs, FunctionRef<Status(Session::Receiver)> run) {
  std::vector<Tensor> results;
  const Status status = Catching([&] {
    ThrowIfError(
        run([&](size_t /*index*/, Tensor&& result) { results.push_back(std::move(result)); }));
  });
  if (outputs) *outputs = status.ok() ? std::move(results) : std::vector<Tensor>();
  return status;
}

}  // namespace runnel

// The forms of a run's arguments and results.
#pragma once

#include "compile/compile.h"
#include "runnel/session.h"

namespace runnel {

Signature SignatureOf(const Session::Request& request);
bool Matches(const Signature& signature, const Session::Request& request);
// Throws unless it asks for something, of this graph, and feeds nothing twice.
void CheckSignature(const Graph& graph, const Signature& signature);

// A request whose tensors and nodes are given by name. It refers to the tensors of `inputs`.
class NamedRequest {
 public:
  NamedRequest(const Graph& graph, const NamedTensorList& inputs, const Session::Names& fetches,
               const Session::Names& targets);
  NamedRequest(const Graph& graph, const Session::Names& feeds, const Session::Names& fetches,
               const Session::Names& targets);

  Session::Request request() const { return request(feeds_); }
  Session::Request request(std::span<const Tensor* const> feeds) const {
    return {feed_ports_, feeds, fetches_, targets_};
  }

 private:
  std::vector<Port> feed_ports_, fetches_;
  std::vector<const Tensor*> feeds_;
  std::vector<const Node*> targets_;
};

// Calls run(receiver), and puts the tensors that it is handed in `outputs`; none, if it fails.
Status Collect(std::vector<Tensor>* outputs, FunctionRef<Status(Session::Receiver)> run);

}  // namespace runnel

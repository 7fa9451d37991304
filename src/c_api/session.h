// What both kinds of sessions, and Runnel's additions, share.
#pragma once

#include <list>

#include "c_api/handles.h"
#include "runnel/saved_model.h"

struct TF_SessionOptions {
  runnel::SessionOptions options;
};

struct TF_Session {
  struct Signatures;

  std::shared_ptr<runnel::Session> session;
  runnel::MetaGraphDef meta_graph_def = {};  // If it was loaded; but for the graph.
  std::once_flag listed = {};
  std::shared_ptr<Signatures> signatures = {};
};

struct TF_DeprecatedSession : TF_Session {};

namespace runnel {

inline Session& SessionOf(TF_Session* session) { return *Required(session, "session").session; }

// The caller's arrays, converted. Those of an ordinary call fit on the stack.
template <class T>
class Converted {
 public:
  template <class From, class Convert>
  Converted(const From* items, int count, std::string_view name, const Convert& convert) {
    Items(items, count, name);
    if (count > kInline) spilled_.resize(count);
    items_ = {count > kInline ? spilled_.data() : inline_, static_cast<size_t>(count)};
    std::transform(items, items + count, items_.begin(), convert);
  }

  std::span<const T> items() const { return items_; }

 private:
  static constexpr int kInline = 8;

  T inline_[kInline];
  std::vector<T> spilled_;
  std::span<T> items_;
};

class FedTensors {
 public:
  FedTensors(TF_Tensor* const* values, int count);

  std::span<const Tensor* const> items() const { return tensors_.items(); }

 private:
  std::list<Tensor> copies_;
  Converted<const Tensor*> tensors_;
};

// A request's ports and nodes.
class Endpoints {
 public:
  Endpoints(const TF_Output* inputs, int num_inputs, const TF_Output* outputs, int num_outputs,
            const TF_Operation* const* targets, int num_targets)
      : inputs_(inputs, num_inputs, "inputs", ToPort),
        outputs_(outputs, num_outputs, "outputs", ToPort),
        targets_(targets, num_targets, "targets", ToNode) {}

  Session::Request request(std::span<const Tensor* const> feeds = {}) const {
    return {inputs_.items(), feeds, outputs_.items(), targets_.items()};
  }

 private:
  Converted<Port> inputs_, outputs_;
  Converted<const Node*> targets_;
};

}  // namespace runnel

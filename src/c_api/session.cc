#include "runtime/session.h"

#include <algorithm>
#include <list>

#include "c_api/handles.h"
#include "format/codec.h"
#include "runtime/saved_model.h"

struct TF_SessionOptions {
  runnel::SessionOptions options;
  std::string target;
};

struct TF_Session {
  runnel::Session session;
};

namespace runnel {
namespace {

std::unique_ptr<TF_Session> NewSession(TF_Graph* graph, const TF_SessionOptions* options) {
  if (options && !options->target.empty()) {
    Fail(Code::kUnimplemented, "Runnel runs only in this process, not on the target '{}'",
         options->target);
  }
  return std::unique_ptr<TF_Session>(new TF_Session{
      {Required(graph, "graph").graph, options ? options->options : SessionOptions()}});
}

// The caller's arrays, converted. Those of an ordinary call fit on the stack.
template <class T>
class Converted {
 public:
  template <class From, class Convert>
  Converted(const From* items, int count, std::string_view name, const Convert& convert) {
    Require(count == 0 || (count > 0 && items != nullptr), "'{}' is null or has a negative count",
            name);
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

// Kernels copy strings bit by bit, which would break one that is relative to its own address.
bool HasOffsetStrings(const Tensor& tensor) {
  return tensor.dtype() == DType::kString &&
         std::ranges::any_of(tensor.flat<TString>(), [](const TString& text) {
           return text.form() == TString::Form::kOffset;
         });
}

}  // namespace
}  // namespace runnel

using runnel::Guarded;
using runnel::Required;

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                  TF_Status* status) {
  Guarded(status, [&] {
    Required(options, "options")
        .options.Apply(
            runnel::Decode<runnel::ConfigProto>({static_cast<const char*>(config), length},
                                                runnel::Code::kInvalidArgument, "the ConfigProto"));
  });
}

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  Guarded(nullptr, [&] { options->target = target ? target : ""; });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Guarded(status, [&] { return runnel::NewSession(graph, options).release(); });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* /*run_options*/, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Guarded(status, [&] {
    std::unique_ptr<TF_Session> session = runnel::NewSession(graph, options);
    runnel::Require(graph->graph->nodes().size() == 0, "the graph must be empty");
    const std::string path = &Required(folder, "folder");
    const runnel::Converted<std::string> wanted(
        tags, num_tags, "tags", [](const char* tag) { return &Required(tag, "a tag"); });
    runnel::MetaGraphDef meta = SelectMetaGraph(runnel::ReadSavedModel(path), wanted.items(), path);
    const std::string serialized = meta_graph_def ? Encode(meta) : "";
    graph->graph->Import(std::move(meta.graph_def));
    InitializeSavedModel(session->session, meta, path);
    if (meta_graph_def) runnel::FillBuffer(*meta_graph_def, serialized);
    return session.release();
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* /*run_options*/, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* /*run_metadata*/, TF_Status* status) {
  using runnel::Converted;
  using runnel::Tensor;
  const std::span<TF_Tensor*> results(output_values, output_values ? std::max(num_outputs, 0) : 0);
  std::ranges::fill(results, nullptr);
  const bool done = Guarded(status, [&] {
    std::list<Tensor> copies;
    const Converted<runnel::Port> feed_ports(inputs, num_inputs, "inputs", runnel::ToPort);
    const Converted<const Tensor*> feeds(
        input_values, num_inputs, "input_values", [&](const TF_Tensor* value) {
          const Tensor& tensor = Required(value, "an input value").tensor;
          return runnel::HasOffsetStrings(tensor) ? &copies.emplace_back(tensor.Copy()) : &tensor;
        });
    const Converted<runnel::Port> fetches(outputs, num_outputs, "outputs", runnel::ToPort);
    const Converted<const runnel::Node*> nodes(targets, num_targets, "targets", runnel::ToNode);
    runnel::Require(results.size() == fetches.items().size(), "'output_values' is null");
    Required(session, "session")
        .session.Run({feed_ports.items(), feeds.items(), fetches.items(), nodes.items()},
                     [&](size_t i, Tensor&& result) {
                       const auto length = static_cast<size_t>(result.bytes());
                       results[i] = new TF_Tensor{std::move(result), length};
                     });
    return true;
  });
  if (done) return;
  for (TF_Tensor*& result : results) TF_DeleteTensor(std::exchange(result, nullptr));
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Guarded(status, [&] { Required(session, "session").session.Close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Guarded(status, [&] { delete session; });
}

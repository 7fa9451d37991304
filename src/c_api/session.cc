#include "c_api/session.h"

#include <algorithm>

#include "format/codec.h"
#include "runtime/request.h"
#include "runtime/saved_model.h"

using namespace runnel;

namespace {

// Kernels copy strings bit by bit, which would break one that is relative to its own address.
bool HasOffsetStrings(const Tensor& tensor) {
  return tensor.dtype() == DType::kString &&
         std::ranges::any_of(tensor.flat<TString>(), [](const TString& text) {
           return text.form() == TString::Form::kOffset;
         });
}

std::shared_ptr<Session> Open(const TF_SessionOptions* options, std::shared_ptr<Graph> graph) {
  return std::make_shared<Session>(options ? options->options : SessionOptions(), std::move(graph));
}

RunOptions ParseRunOptions(const TF_Buffer* bytes) {
  if (bytes == nullptr) return {};
  return Decode<RunOptions>(Bytes(bytes, "run_options"), Code::kInvalidArgument, "the RunOptions");
}

// Fills `values` with what run(receiver) hands over; or, if it fails, with nulls.
void Fetch(TF_Tensor** values, int count, TF_Status* status, const auto& run) {
  const std::span<TF_Tensor*> results(values, values ? std::max(count, 0) : 0);
  std::ranges::fill(results, nullptr);
  const bool done = Guarded(status, [&] {
    Items(values, count, "output_values");
    run([&](size_t i, Tensor&& result) { results[i] = NewTensor(std::move(result)); });
    return true;
  });
  if (done) return;
  for (TF_Tensor*& result : results) TF_DeleteTensor(std::exchange(result, nullptr));
}

void RunWithOptions(Session& session, Session::Request request, const TF_Buffer* run_options,
                    TF_Buffer* run_metadata, Session::Receiver receive) {
  if (run_options == nullptr && run_metadata == nullptr)
    return ThrowIfError(session.Run(request, receive));
  Require(run_metadata == nullptr || run_metadata->data == nullptr, "'run_metadata' must be empty");
  const RunOptions options = ParseRunOptions(run_options);
  RunMetadata metadata;
  request.options = &options;
  request.metadata = run_metadata ? &metadata : nullptr;
  ThrowIfError(session.Run(request, receive));
  if (const std::string bytes = Encode(metadata); !bytes.empty()) FillBuffer(run_metadata, bytes);
}

// The caller has the address of `text`.
struct PRunHandle {
  char text[24];
  std::weak_ptr<Session> session;
};
static_assert(std::is_standard_layout_v<PRunHandle>);

void SetUpPartialRun(TF_Session* session, const Session::Request& request, const char** handle) {
  Required(handle, "handle") = nullptr;
  std::string text;
  ThrowIfError(SessionOf(session).PRunSetup(request, &text));
  auto* own = new PRunHandle{{}, session->session};
  text.copy(own->text, sizeof own->text - 1);
  *handle = own->text;
}

NamedRequest Named(TF_Session* session, const char** inputs, int num_inputs, const char** outputs,
                   int num_outputs, const char** targets, int num_targets) {
  return {SessionOf(session).CreatedGraph(), ToStrings(inputs, num_inputs, "input_names"),
          ToStrings(outputs, num_outputs, "output_names"),
          ToStrings(targets, num_targets, "target_names")};
}

}  // namespace

FedTensors::FedTensors(TF_Tensor* const* values, int count)
    : tensors_(values, count, "input_values", [&](const TF_Tensor* value) {
        const Tensor& tensor = Required(value, "an input value").tensor;
        return HasOffsetStrings(tensor) ? &copies_.emplace_back(tensor.Copy()) : &tensor;
      }) {}

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                  TF_Status* status) {
  Guarded(status, [&] {
    Required(options, "options").options.config =
        Decode<ConfigProto>(Bytes(config, length), Code::kInvalidArgument, "the ConfigProto");
  });
}

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  Guarded(nullptr, [&] { Required(options, "options").options.target = target ? target : ""; });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Guarded(status,
                 [&] { return new TF_Session{Open(options, Required(graph, "graph").graph)}; });
}

void TF_ExtendSession(TF_Session* session, TF_Status* status) {
  Guarded(status, [&] { SessionOf(session); });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Guarded(status, [&] {
    Require(GraphOf(graph).num_nodes() == 0, "the graph must be empty");
    const std::shared_ptr<Session> session = Open(options, graph->graph);
    const std::string path(Text(folder, "folder"));
    MetaGraphDef meta =
        SelectMetaGraph(ReadSavedModel(path), ToStrings(tags, num_tags, "tags"), path);
    const std::string serialized = meta_graph_def ? Encode(meta) : "";
    ImportMetaGraph(meta, *graph->graph);
    InitializeSavedModel(*session, meta, path, ParseRunOptions(run_options));
    if (meta_graph_def) FillBuffer(meta_graph_def, serialized);
    return new TF_Session{session, std::move(meta)};
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  Fetch(output_values, num_outputs, status, [&](Session::Receiver receive) {
    const Endpoints endpoints(inputs, num_inputs, outputs, num_outputs, targets, num_targets);
    const FedTensors feeds(input_values, num_inputs);
    RunWithOptions(SessionOf(session), endpoints.request(feeds.items()), run_options, run_metadata,
                   receive);
  });
}

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs, int num_inputs,
                         const TF_Output* outputs, int num_outputs,
                         const TF_Operation* const* targets, int num_targets, const char** handle,
                         TF_Status* status) {
  Guarded(status, [&] {
    SetUpPartialRun(
        session,
        Endpoints(inputs, num_inputs, outputs, num_outputs, targets, num_targets).request(),
        handle);
  });
}

void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                    TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                    TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                    int num_targets, TF_Status* status) {
  Fetch(output_values, num_outputs, status, [&](Session::Receiver receive) {
    const Endpoints endpoints(inputs, num_inputs, outputs, num_outputs, targets, num_targets);
    const FedTensors feeds(input_values, num_inputs);
    ThrowIfError(
        SessionOf(session).PRun(Text(handle, "handle"), endpoints.request(feeds.items()), receive));
  });
}

// Some callers copy the text and delete the handle before they begin.
void TF_DeletePRunHandle(const char* handle) {
  const std::unique_ptr<const PRunHandle> own(reinterpret_cast<const PRunHandle*>(handle));
  if (const auto session = own ? own->session.lock() : nullptr)
    session->ReleasePRun(own->text, /*only_if_begun=*/true);
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Guarded(status, [&] { ThrowIfError(SessionOf(session).Close()); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Guarded(status, [&] { delete session; });
}

void TF_Reset(const TF_SessionOptions* options, const char** containers, int count,
              TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(Reset(options ? options->options : SessionOptions(),
                       ToStrings(containers, count, "containers")));
  });
}

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status) {
  return Guarded(
      status, [&] { return new TF_DeprecatedSession{{Open(options, std::make_shared<Graph>())}}; });
}

void TF_ExtendGraph(TF_DeprecatedSession* session, const void* graph_def, size_t length,
                    TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(SessionOf(session).Extend(
        Decode<GraphDef>(Bytes(graph_def, length), Code::kInvalidArgument, "the GraphDef")));
  });
}

void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** input_names,
            TF_Tensor** inputs, int num_inputs, const char** output_names, TF_Tensor** outputs,
            int num_outputs, const char** target_names, int num_targets, TF_Buffer* run_metadata,
            TF_Status* status) {
  Fetch(outputs, num_outputs, status, [&](Session::Receiver receive) {
    const NamedRequest named = Named(session, input_names, num_inputs, output_names, num_outputs,
                                     target_names, num_targets);
    RunWithOptions(SessionOf(session), named.request(FedTensors(inputs, num_inputs).items()),
                   run_options, run_metadata, receive);
  });
}

void TF_PRunSetup(TF_DeprecatedSession* session, const char** input_names, int num_inputs,
                  const char** output_names, int num_outputs, const char** target_names,
                  int num_targets, const char** handle, TF_Status* status) {
  Guarded(status, [&] {
    SetUpPartialRun(session,
                    Named(session, input_names, num_inputs, output_names, num_outputs, target_names,
                          num_targets)
                        .request(),
                    handle);
  });
}

void TF_PRun(TF_DeprecatedSession* session, const char* handle, const char** input_names,
             TF_Tensor** inputs, int num_inputs, const char** output_names, TF_Tensor** outputs,
             int num_outputs, const char** target_names, int num_targets, TF_Status* status) {
  Fetch(outputs, num_outputs, status, [&](Session::Receiver receive) {
    const NamedRequest named = Named(session, input_names, num_inputs, output_names, num_outputs,
                                     target_names, num_targets);
    ThrowIfError(SessionOf(session).PRun(
        Text(handle, "handle"), named.request(FedTensors(inputs, num_inputs).items()), receive));
  });
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_CloseSession(session, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  Guarded(status, [&] { delete session; });
}

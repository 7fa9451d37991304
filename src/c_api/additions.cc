// What runnel.h adds to sessions.
#include <deque>

#include "c_api/session.h"
#include "runnel/distributed.h"
#include "runnel/prepared_call.h"
#include "runnel/runnel.h"

using namespace runnel;

struct TF_Session::Signatures {
  explicit Signatures(const TF_Session& session) : defs(SignaturesOf(session.meta_graph_def)) {
    const Graph& graph = *session.session->graph();
    const auto lock = graph.Lock();
    for (auto& [name, def] : defs) {
      const std::span<const Runnel_Endpoint> inputs = Convert(graph, def.inputs);
      const std::span<const Runnel_Endpoint> outputs = Convert(graph, def.outputs);
      list.push_back({name.c_str(), static_cast<int>(inputs.size()), inputs.data(),
                      static_cast<int>(outputs.size()), outputs.data()});
    }
  }

  std::span<const Runnel_Endpoint> Convert(const Graph& graph, Map<TensorInfo>& infos) {
    std::ranges::sort(infos, {}, &MapEntry<TensorInfo>::key);
    std::vector<Runnel_Endpoint>& converted = endpoints.emplace_back();
    for (const auto& entry : infos) {
      const TensorInfo& info = entry.value;
      const Shape& shape =
          shapes.emplace_back(info.tensor_shape ? ToShape(*info.tensor_shape) : Shape::Unknown());
      const Port port =
          info.name.empty() ? Port() : graph.nodes().GetPort(info.name, Code::kNotFound);
      converted.push_back(
          {entry.key.c_str(), ToOutput(port), ToDataType(info.dtype), shape.rank(), shape.begin()});
    }
    return converted;
  }

  std::map<std::string, SignatureDef> defs;
  std::deque<Shape> shapes;
  std::deque<std::vector<Runnel_Endpoint>> endpoints;
  std::vector<Runnel_Signature> list;
};

struct Runnel_Call {
  std::unique_ptr<PreparedCall> call;
};

namespace {

void Configure(TF_SessionOptions* options, FunctionRef<void(ConfigProto&)> change) {
  Guarded(nullptr, [&] { change(Required(options, "options").options.config); });
}

const std::vector<Runnel_Signature>& ListOf(TF_Session* session) {
  std::call_once(Required(session, "session").listed,
                 [&] { session->signatures = std::make_shared<TF_Session::Signatures>(*session); });
  return session->signatures->list;
}

}  // namespace

void Runnel_SetThreads(TF_SessionOptions* options, int threads) {
  Configure(options, [&](ConfigProto& config) { config.intra_op_parallelism_threads = threads; });
}

void Runnel_SetTimeout(TF_SessionOptions* options, int64_t milliseconds) {
  Configure(options, [&](ConfigProto& config) { config.operation_timeout_in_ms = milliseconds; });
}

void Runnel_SetCpuDevices(TF_SessionOptions* options, int count) {
  Configure(options, [&](ConfigProto& config) {
    config.device_count.push_back({.key = "CPU", .value = count});
  });
}

void Runnel_SetGpus(TF_SessionOptions* options, const char* cards, int shares) {
  Configure(options, [&](ConfigProto& config) {
    config.device_count.push_back({.key = "GPU", .value = cards ? -1 : 0});
    config.gpu_options.visible_device_list = cards ? cards : "";
    config.gpu_options.experimental.num_virtual_devices_per_gpu = shares;
  });
}

void Runnel_EnableTensorFloat32(bool enabled) { enable_tensor_float_32_execution(enabled); }

void Runnel_SetSoftPlacement(TF_SessionOptions* options, bool allow) {
  Configure(options, [&](ConfigProto& config) { config.allow_soft_placement = allow; });
}

void Runnel_JoinCluster(int* rank, int* size, TF_Status* status) {
  Guarded(status, [&] {
    World world;
    ThrowIfError(World::Join(&world));
    Required(rank, "rank") = world.rank;
    Required(size, "size") = world.size;
  });
}

void Runnel_Barrier(int64_t milliseconds, TF_Status* status) {
  Guarded(status, [&] { ThrowIfError(World::Barrier(milliseconds)); });
}

const Runnel_Signature* Runnel_ListSignatures(TF_Session* session, int* count, TF_Status* status) {
  return Guarded(status, [&] {
    Required(count, "count") = 0;
    *count = static_cast<int>(ListOf(session).size());
    return ListOf(session).data();
  });
}

const Runnel_Signature* Runnel_FindSignature(TF_Session* session, const char* name,
                                             TF_Status* status) {
  return Guarded(status, [&] {
    std::vector<std::string_view> names;
    for (const Runnel_Signature& signature : ListOf(session)) {
      if (names.emplace_back(signature.name) == Text(name, "name")) return &signature;
    }
    Fail(Code::kNotFound, "the model has no signature '{}'{}", Text(name, "name"),
         Suggestion(name, names));
  });
}

void Runnel_Prepare(TF_Session* session, const TF_Output* inputs, TF_Tensor* const* input_values,
                    int num_inputs, const TF_Output* outputs, int num_outputs,
                    const TF_Operation* const* targets, int num_targets, TF_Status* status) {
  Guarded(status, [&] {
    const Endpoints endpoints(inputs, num_inputs, outputs, num_outputs, targets, num_targets);
    ThrowIfError(SessionOf(session).Prepare(
        endpoints.request(FedTensors(input_values, num_inputs).items())));
  });
}

Runnel_Call* Runnel_NewCall(TF_Session* session, const Runnel_Feed* feeds, int num_feeds,
                            const TF_Output* outputs, int num_outputs,
                            const TF_Operation* const* targets, int num_targets,
                            TF_Status* status) {
  return Runnel_NewCallOn(session, "", feeds, num_feeds, outputs, num_outputs, targets, num_targets,
                          status);
}

Runnel_Call* Runnel_NewCallOn(TF_Session* session, const char* device, const Runnel_Feed* feeds,
                              int num_feeds, const TF_Output* outputs, int num_outputs,
                              const TF_Operation* const* targets, int num_targets,
                              TF_Status* status) {
  return Guarded(status, [&] {
    std::vector<PreparedCall::Feed> converted;
    for (const Runnel_Feed& feed : Items(feeds, num_feeds, "feeds"))
      converted.push_back({ToPort(feed.input), ToShape(feed.dims, feed.num_dims)});
    auto own = std::make_unique<Runnel_Call>();
    ThrowIfError(PreparedCall::Create(
        &SessionOf(session), converted, ToPorts(outputs, num_outputs, "outputs"),
        ToNodes(targets, num_targets, "targets"), &own->call, Text(device, "device")));
    return own.release();
  });
}

void Runnel_DeleteCall(Runnel_Call* call) { delete call; }

void Runnel_RunCall(Runnel_Call* call, const void* const* inputs, void* const* outputs,
                    const size_t* capacities, TF_Status* status) {
  Guarded(status,
          [&] { ThrowIfError(Required(call, "call").call->Run(inputs, outputs, capacities)); });
}

int Runnel_CallOutputShape(const Runnel_Call* call, int index, const int64_t** dims) {
  if (call == nullptr || index < 0 || index >= std::ssize(call->call->fetch_shapes())) return -1;
  const Shape& shape = call->call->fetch_shapes()[index];
  if (dims) *dims = shape.begin();
  return shape.rank();
}

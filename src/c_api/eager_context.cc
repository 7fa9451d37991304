#include "c_api/eager.h"
#include "format/codec.h"
#include "graph/call.h"

using namespace runnel;

struct TFE_ContextOptions {
  ConfigProto config;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

TFE_Context::TFE_Context(const ConfigProto& config, TFE_ContextDevicePlacementPolicy policy)
    : context(config), policy(policy) {
  context.runtime().environment().results_stay = true;
  for (const DeviceAttributes& device : context.runtime().devices())
    device_names.push_back(device_names.empty() ? nullptr
                                                : std::make_shared<std::string>(device.name));
}

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config, size_t length,
                                 TF_Status* status) {
  Guarded(status, [&] {
    Required(options, "options").config =
        Decode<ConfigProto>(Bytes(config, length), Code::kInvalidArgument, "the ConfigProto");
  });
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*enable*/) {}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy) {
  if (options) options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Guarded(status, [&] {
    const TFE_ContextOptions chosen = options ? *options : TFE_ContextOptions();
    return new TFE_Context(chosen.config, chosen.policy);
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return Guarded(status, [&] {
    return new TF_DeviceList{Required(context, "context").context.runtime().devices()};
  });
}

void TFE_ContextClearCaches(TFE_Context* context) {
  Guarded(nullptr, [&] { Required(context, "context").context.ClearCaches(); });
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
                                                    TFE_ContextDevicePlacementPolicy policy) {
  Guarded(nullptr, [&] {
    const std::lock_guard lock(Required(context, "context").mutex);
    context->thread_policies[std::this_thread::get_id()] = policy;
  });
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  return Guarded(nullptr, [&] {
    const std::lock_guard lock(Required(context, "context").mutex);
    const auto own = context->thread_policies.find(std::this_thread::get_id());
    return own == context->thread_policies.end() ? context->policy : own->second;
  });
}

void TFE_ContextSetServerDef(TFE_Context* /*context*/, int /*keep_alive_seconds*/,
                             const void* server_def, size_t length, TF_Status* status) {
  TF_NewServer(server_def, length, status);
}

void TFE_ContextStartStep(TFE_Context* /*context*/) {}

void TFE_ContextEndStep(TFE_Context* /*context*/) {}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(
        Required(context, "context").context.AddFunctionDef(Required(function, "function").def));
  });
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* function_def, size_t length,
                               TF_Status* status) {
  const std::unique_ptr<TF_Function> function(
      TF_FunctionImportFunctionDef(function_def, length, status));
  if (function) TFE_ContextAddFunction(context, function.get(), status);
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(
        Required(context, "context").context.RemoveFunction(std::string(Text(name, "name"))));
  });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return Guarded(nullptr, [&] {
    return Required(context, "context").context.HasFunction(std::string(Text(name, "name")));
  });
}

void TFE_ContextEnableRunMetadata(TFE_Context* context) {
  if (context) context->recording = true;
}

void TFE_ContextDisableRunMetadata(TFE_Context* context) {
  if (context) context->recording = false;
}

void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* run_metadata,
                                  TF_Status* status) {
  Guarded(status, [&] {
    const std::lock_guard lock(Required(context, "context").mutex);
    FillBuffer(run_metadata, Encode(context->recorded));
    context->recorded = {};
  });
}

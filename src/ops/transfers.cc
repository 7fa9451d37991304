// Tensors and calls that pass between devices.
#include "core/cancellation.h"
#include "ops/family.h"
#include "runnel/rendezvous.h"

namespace runnel {
namespace {

Rendezvous::ParsedKey KeyOf(const Call& c) {
  Rendezvous::ParsedKey key;
  ThrowIfError(Rendezvous::ParseKey(
      Rendezvous::CreateKey(c.String("send_device"), c.Int("send_device_incarnation"),
                            c.String("recv_device"), c.String("tensor_name")),
      &key));
  return key;
}

Rendezvous& CurrentRendezvous() {
  Rendezvous* rendezvous = RunContext::Current().rendezvous;
  if (rendezvous == nullptr) Fail(Code::kFailedPrecondition, "the run was given no rendezvous");
  return *rendezvous;
}

Kernel PrepareSend(const Call& c) {
  return [key = KeyOf(c)](Context& x) {
    const bool alive = *x.in<bool>(1);
    ThrowIfError(CurrentRendezvous().Send(key, {}, alive ? x.in(0) : Tensor(), !alive));
  };
}

Kernel PrepareRecv(const Call& c) {
  return [key = KeyOf(c)](Context& x) {
    bool dead = false;
    ThrowIfError(CurrentRendezvous().Recv(key, {}, &x.out(0), &dead));
    Require(dead || x.out(0).dtype() == x.call().out_dtype(), "expected to receive {}, got {}",
            x.call().out_dtype(), x.out(0).dtype());
    x.out(1) = Tensor(!dead);
  };
}

Kernel PrepareRemoteCall(const Call& /*c*/) {
  struct Callees {
    std::mutex mutex;
    std::map<int, Callee> by_device;
  };
  return [callees = std::make_shared<Callees>()](Context& x) {
    const Call& call = x.call();
    const int device = call.environment->devices.Get(x.in(0).item<TString>().view());
    std::unique_lock lock(callees->mutex);
    Callee& callee = callees->by_device[device];
    if (!callee) callee = call.environment->instantiate_on(*call.Attr("f").func, device);
    lock.unlock();
    std::vector<Tensor> arguments;
    for (int i = 1; i < call.arity(); ++i) arguments.push_back(x.in(i));
    std::vector<Tensor> results = callee(arguments);
    Require(std::ranges::equal(results, call.outputs, {}, &Tensor::dtype, &Value::dtype),
            "the function's results are not of the types in 'Tout'");
    for (int i = 0; i < std::ssize(results); ++i) x.out(i) = std::move(results[i]);
  };
}

constexpr uint32_t kTraits = kStateful | kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature =
         "Send(tensor: T) {tensor_name: string, send_device: string, send_device_incarnation: int, "
         "recv_device: string, client_terminated: bool = false}",
     .summary = "Leaves a tensor in the run's rendezvous, for the Recv of the same name.",
     .traits = kStateful,
     .role = Role::kSend},
    {.signature = "Recv() -> (tensor: tensor_type) {tensor_type: type, tensor_name: string, "
                  "send_device: string, send_device_incarnation: int, recv_device: string, "
                  "client_terminated: bool = false}",
     .summary =
         "Waits for the tensor that the Send of the same name leaves in the run's rendezvous.",
     .traits = kStateful,
     .role = Role::kRecv},
    {.signature = "_Send(tensor: T, alive: bool)",
     .summary = "Send, with its attributes, for a tensor that may be dead.",
     .prepare = PrepareSend,
     .traits = kTraits},
    {.signature = "_Recv() -> (tensor: tensor_type, alive: bool)",
     .summary = "Recv, with its attributes, for a tensor that may be dead.",
     .shape = [](Call& c) { c.out(1) = Shape(); },
     .prepare = PrepareRecv,
     .traits = kTraits},
    {.signature = "RemoteCall(target: string, args: Tin) -> (output: Tout) {Tin: list(type) >= 1, "
                  "Tout: list(type) >= 1, f: func}",
     .summary = "Calls a function on the device that `target` names, which may be another task's.",
     .prepare = PrepareRemoteCall,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel

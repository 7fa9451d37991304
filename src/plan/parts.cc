#include "plan/parts.h"

#include <latch>

#include "core/callers.h"
#include "core/cancellation.h"
#include "core/spawn.h"
#include "core/thread_pool.h"
#include "graph/context.h"
#include "tasks/job.h"

namespace runnel {
namespace {

constexpr RunContext kUnstoppable;

struct Channel : Object {
  // `step` is null unless other tasks have parts.
  explicit Channel(TaskRendezvous* step)
      : step(step), rendezvous(step ? *step : static_cast<Rendezvous&>(local)) {
    if (step && !step->aborted().RegisterCallback(0, [this] { stop.StartCancel(); }))
      stop.StartCancel();
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() override {
    if (step) step->aborted().DeregisterCallback(0);
  }
  // The first fault stops the other parts, whose own errors then only echo it.
  void Abort() {
    std::call_once(failed, [&] { error = std::current_exception(); });
    rendezvous.StartAbort(CurrentStatus());
    stop.StartCancel();
  }

  TaskRendezvous* const step;
  LocalRendezvous local;
  Rendezvous& rendezvous;
  CancellationManager stop{const_cast<CancellationManager*>(RunContext::Current().cancellation)};
  std::once_flag failed;
  std::exception_ptr error;
};

// `x` has the parameters and results, if the part has any.
void RunPart(const Part& part, const Tensor& channel, RunContext run, Context* x) noexcept {
  auto& shared = static_cast<Channel&>(**channel.data<Handle>());
  run.cancellation = &shared.stop;
  const RunContext::Use use(run);
  try {
    std::unique_ptr<Workspace> workspace = part.runner->Take();
    workspace->parameter(0) = channel;
    for (size_t i = 0; i < part.inputs.size(); ++i)
      workspace->parameter(i + 1) = x->in(static_cast<int>(part.inputs[i]));
    workspace->RunWatched();
    for (size_t i = 0; i < part.results.size(); ++i)
      x->out(static_cast<int>(part.results[i])) = workspace->TakeResult(i);
    part.runner->Return(std::move(workspace));
  } catch (...) {
    shared.Abort();
  }
}

void RunSideBySide(const Parts& whole, TaskRendezvous* step, Context* x) {
  const std::vector<Part>& parts = whole.own;
  const auto channel = std::make_shared<Channel>(step);
  const Tensor handle = Tensor::OfObject(DType::kVariant, channel);
  const RunContext& run = RunContext::Current();
  const int threads = ThreadsFor(std::numeric_limits<double>::max() / 4);
  const auto others = std::make_shared<std::latch>(std::ssize(parts) - 1);
  for (size_t i = 1; i < parts.size(); ++i) {
    try {
      Spawn([&, others, i] {
        {
          const CallerScope caller;
          const ComputeScope scope(threads);
          RunPart(parts[i], handle, run, x);
        }
        others->count_down();
      });
    } catch (...) {
      channel->Abort();
      others->count_down();
    }
  }
  RunPart(parts[0], handle, run, x);
  {
    const CallerPause pause;
    if (whole.job) {
      // This may be the only thread that can move the other parts' tensors.
      const RunContext::Use unstoppable(kUnstoppable);
      Catching([&] {
        whole.job->cluster().Await([&] { return others->try_wait(); });
      }).IgnoreError();
    }
    others->wait();
  }
  if (channel->error) std::rethrow_exception(channel->error);
}

void RunAsCaller(Context& x) {
  const auto& parts = x.call().Payload<Parts>();
  if (!parts.shared) return RunSideBySide(parts, nullptr, &x);
  parts.shared->Run([&](TaskRendezvous& step) { RunSideBySide(parts, &step, &x); });
}

void RunSend(Context& x) {
  ThrowIfError(x.in(0).object<Channel>("channel").rendezvous.Send(
      x.call().Payload<Edge>().key, {}, x.call().arity() > 1 ? x.in(1) : Tensor(), false));
}

void RunReceive(Context& x) {
  Tensor value;
  bool dead = false;
  ThrowIfError(x.in(0).object<Channel>("channel").rendezvous.Recv(x.call().Payload<Edge>().key, {},
                                                                  &value, &dead));
  if (!x.call().outputs.empty()) x.out() = std::move(value);
}

constexpr uint32_t kTraits = kStateful | kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "_Parts(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type)}",
     .summary = "Runs the Parts in its payload.",
     .run = RunAsCaller,
     .traits = kTraits | kKeepsInputs},
    {.signature = "_SendPart(channel: variant, value: T) {T: list(type)}",
     .summary = "Sends a tensor, or none, along the Edge in its payload.",
     .run = RunSend,
     .traits = kTraits | kKeepsInputs},
    {.signature = "_ReceivePart(channel: variant) -> (value: T) {T: list(type)}",
     .summary = "Waits for what is sent along the Edge in its payload.",
     .shape =
         [](Call& c) {
           for (Value* output : c.outputs) output->shape = c.Payload<Edge>().shape;
         },
     .run = RunReceive,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace

void RunParts(const Parts& parts, TaskRendezvous& step) { RunSideBySide(parts, &step, nullptr); }

}  // namespace runnel

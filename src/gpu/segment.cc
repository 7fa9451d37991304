// The steps that run on a GPU, and that move tensors to and from one.
#include "gpu/segment.h"

#include <algorithm>

#include "ops/family.h"
#include "runnel/node.h"

namespace runnel::gpu {
namespace {

[[noreturn]] void ThrowAt(const Node* origin, Error error) {
  if (origin) error.AtNode(origin->name(), origin->def.op);
  throw std::move(error);
}

class SegmentKernel {
 public:
  explicit SegmentKernel(std::shared_ptr<const Segment> segment)
      : segment_(std::move(segment)), executable_(segment_->device->Compile(segment_->program)) {
    for (int array = 0; array < std::ssize(segment_->program.arrays); ++array) {
      if (segment_->program.arrays[array].IsExternal()) externals_.push_back(array);
    }
    for (const Segment::VariableUse& use : segment_->variables)
      locking_order_.push_back(use.variable.get());
    std::ranges::sort(locking_order_);
  }

  void operator()(Context& x) const {
    GetBackend();  // A child of fork() must not wait for a lock that its parent held.
    std::vector<std::unique_lock<std::mutex>> locks;
    for (Variable* variable : locking_order_) locks.push_back(variable->Lock());
    std::vector<void*> addresses;
    for (const int array : externals_) addresses.push_back(AddressOf(array, x));
    if (const std::optional<Fault> fault = executable_->Run(addresses)) {
      const auto& [origin, message] = segment_->blames[fault->operation];
      ThrowAt(origin, {Code::kInvalidArgument, fmt::format(fmt::runtime(message), fault->value)});
    }
  }

 private:
  void* AddressOf(int array, Context& x) const {
    const int i = segment_->positions[array];
    Device& device = *segment_->device;
    switch (segment_->program.arrays[array].place) {
      case Array::Place::kHostOutput:
        return x.Allocate(i, x.call().out(i)).data();
      case Array::Place::kDeviceOutput:
        return (x.out(i) = AllocateOn(device, x.call().out_dtype(i), x.call().out(i))).data();
      case Array::Place::kVariable:
        try {
          const Segment::VariableUse& use = segment_->variables[i];
          return use.variable->OnGpu(device, use.dtype, use.shape, use.written);
        } catch (const Error& error) {
          ThrowAt(segment_->variables[i].origin, error);
        }
      default:
        return x.in<void>(i);
    }
  }

  std::shared_ptr<const Segment> segment_;
  std::shared_ptr<Executable> executable_;
  std::vector<int> externals_;
  std::vector<Variable*> locking_order_;
};

void RunToGpu(Context& x) {
  const auto& device = x.call().Payload<std::shared_ptr<Device>>();
  x.out() = device ? CopyTo(*device, x.in(0)) : x.in(0);
}

constexpr uint32_t kMoves = kAllocates | kKeepsInputs | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "_OnGpu(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type), "
                  "fused: string, operations: int}",
     .summary = "Runs the Segment in its payload.",
     .prepare = [](const Call& c) -> Kernel {
       return SegmentKernel(c.Payload<std::shared_ptr<const Segment>>());
     },
     .traits = kStateful | kAllocates},
    {.signature = "_ToGpu(x: T) -> (y: T)",
     .summary = "x on the gpu::Device in its payload. If that is null, x stays where it is made.",
     .shape = SameShape,
     .run = RunToGpu,
     .traits = kMoves},
    {.signature = "_ToHost(x: T) -> (y: T)",
     .summary = "x, which may be on a GPU, in the host's memory.",
     .shape = SameShape,
     .run = [](Context& x) { x.out() = x.in(0).OnHost(); },
     .traits = kMoves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel::gpu

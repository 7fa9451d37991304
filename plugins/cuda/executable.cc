// A program's steps with their memory. From its second run on the same addresses, it is one CUDA
// graph.
#include "cuda/executable.h"

#include <algorithm>
#include <deque>

#include "cuda/kernel.h"
#include "cuda/lowering.h"
#include "cuda/schedule.h"

namespace runnel::cuda {
namespace {

using enum Array::Place;

// Up to these sizes, a kernel of the graph fetches or delivers a tensor of the host's. That starts
// sooner than the copy engine does.
constexpr int64_t kMostStagedArray = 2 << 20, kMostStaged = 8 << 20;
// A caller who holds each result for a while alternates among a few addresses.
constexpr size_t kMostGraphs = 8;
// With fewer steps, a graph saves nothing.
constexpr size_t kLeastGraphSteps = 3;

using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// Waits for the stream before memory is given up, also when an error is on its way.
class Drain {
 public:
  explicit Drain(cudaStream_t stream) : stream_(stream) {}
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;
  ~Drain() {
    if (stream_) cudaStreamSynchronize(stream_);
  }

  void Finish() { Check(cudaStreamSynchronize(std::exchange(stream_, nullptr))); }

 private:
  cudaStream_t stream_;
};

class Executable : public gpu::Executable {
 public:
  Executable(Context& context, gpu::Program program) : context_(context), schedule_({}, {}, {}) {
    for (int array = 0; array < std::ssize(program.arrays); ++array) {
      if (program.arrays[array].IsExternal()) externals_.push_back({array});
    }
    Lowering lowering(context, program);
    {
      const std::lock_guard lock(context.mutex);  // The libraries are timed.
      AddStaging(lowering, kHostInput);
      lowering.LowerAll();
      AddStaging(lowering, kHostOutput);
    }
    arrays_ = std::move(program.arrays);
    std::vector<bool> in_arena;
    for (const Array& array : arrays_)
      in_arena.push_back(array.place == kTemporary || array.place == kHostInput ||
                         array.place == kHostOutput);
    for (const External& external : externals_) {
      if (external.staged < 0) continue;
      // Its steps bring it when they are due, like any other.
      arrays_[external.array].place = kTemporary;
      in_arena[external.staged] = false;
    }
    schedule_ = Schedule(std::move(lowering.steps), arrays_, in_arena);
    kernels_ = Kernel::Compile(context, schedule_.steps);
    capturable_ = schedule_.steps.size() >= kLeastGraphSteps &&
                  std::ranges::all_of(schedule_.steps, &Step::capturable);
    PlaceConstants(lowering.setup);
    for (Step& step : schedule_.steps) step.source = std::string();
  }

  std::optional<gpu::Fault> Run(Addresses addresses) override {
    const CardScope scope(context_.options.card);
    const std::lock_guard lock(context_.mutex);
    char* arena = context_.Arena(schedule_.arena_bytes);
    char* staging = context_.Staging(staged_bytes_);
    std::vector<void*> key = {arena, staging};
    std::vector<std::shared_ptr<void>> copies;
    Drain drain(context_.stream);
    for (size_t i = 0; const External& external : externals_) {
      void* address = addresses[i++];
      const Array& array = arrays_[external.array];
      if (external.staged >= 0) {
        if (arrays_[external.staged].place == kHostInput)
          context_.CopyOnHost(staging + external.offset, address, array.bytes);
      } else if (array.place == kHostInput) {
        context_.Upload(arena + schedule_.offsets[external.array], address, array.bytes);
      } else if (array.place == kDeviceInput && !IsUsable(address)) {
        key.push_back(copies.emplace_back(context_.memory->Allocate(array.bytes)).get());
        Copy(key.back(), address, array.bytes);
      } else if (array.place != kHostOutput) {
        key.push_back(address);
      }
    }
    Start(std::move(key));
    for (size_t i = 0; const External& external : externals_) {
      const Array& array = arrays_[external.array];
      if (array.place == kHostOutput)
        context_.Download(addresses[i], arena + schedule_.offsets[external.array], array.bytes);
      ++i;
    }
    drain.Finish();
    for (size_t i = 0; const External& external : externals_) {
      if (external.staged >= 0 && arrays_[external.staged].place == kHostOutput)
        context_.CopyOnHost(addresses[i], staging + external.offset, arrays_[external.array].bytes);
      ++i;
    }
    return TakeFault();
  }

 private:
  struct External {
    int array;
    int staged = -1;     // Its twin in the staging memory, if it has one;
    int64_t offset = 0;  // and where that is.
  };
  struct Replay {
    std::vector<void*>
        key;  // The arena, the staging memory, and the arrays that the caller placed.
    Graph graph;
  };

  void AddStaging(Lowering& lowering, Array::Place place) {
    for (External& external : externals_) {
      const Array array = lowering.program.arrays[external.array];
      const int64_t room = RoundUp(array.bytes, 256);
      if (array.place != place || room > kMostStagedArray || staged_bytes_ + room > kMostStaged)
        continue;
      // Both have room for a whole last word.
      const Operand staged =
          lowering.program.Add(DType::kUint32, {RoundUp(array.bytes, 16) / 4}, place);
      const Operand own = {external.array, staged.dtype, staged.view};
      external.staged = staged.array;
      external.offset = std::exchange(staged_bytes_, staged_bytes_ + room);
      LowerMap(lowering, place == kHostInput ? Operation{Kind::kMap, {staged}, {own}}
                                             : Operation{Kind::kMap, {own}, {staged}});
    }
  }

  // Of the constants that `setup` reads, only those stay that the other steps read too.
  void PlaceConstants(const std::vector<Step>& setup) {
    const std::vector<std::shared_ptr<const Kernel>> kernels = Kernel::Compile(context_, setup);
    const std::lock_guard lock(context_.mutex);
    const auto place = [&](int index) {
      const Array& array = arrays_[index];
      if (array.data) return context_.Constant(array.data, array.bytes);
      if (!constants_.contains(index)) constants_[index] = context_.memory->Allocate(array.bytes);
      return constants_[index];
    };
    for (const Step& step : schedule_.steps) {
      for (const Use& use : step.uses) {
        if (arrays_[use.array].place == kConstant) constants_[use.array] = place(use.array);
      }
    }
    for (size_t i = 0; const Step& step : setup) {
      std::vector<std::shared_ptr<void>> held;
      std::vector<void*> addresses;
      for (const Use& use : step.uses)
        addresses.push_back(static_cast<char*>(held.emplace_back(place(use.array)).get()) +
                            use.offset);
      Drain drain(context_.stream);
      kernels[i++]->Launch(context_, step, context_.stream, addresses, false, false);
      drain.Finish();
    }
    if (!setup.empty()) context_.memory->Trim();
  }

  bool IsUsable(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) % 16 == 0 &&
           CardOf(address) == context_.options.card;
  }

  void Start(std::vector<void*> key) {
    const auto known = std::ranges::find(replays_, key, &Replay::key);
    if (known == replays_.end()) {
      LaunchSteps(key, context_.stream);
      if (replays_.size() == kMostGraphs) replays_.pop_front();
      if (capturable_) replays_.push_back({std::move(key)});
      return;
    }
    if (!known->graph) known->graph = Capture(key);
    Check(cudaGraphLaunch(known->graph, context_.stream));
  }

  Graph Capture(const std::vector<void*>& key) const {
    Check(cudaStreamBeginCapture(context_.stream, cudaStreamCaptureModeRelaxed));
    const Status launched = Catching([&] { LaunchSteps(key, context_.stream); });
    const auto graph = Owned<cudaGraph_t, cudaGraphDestroy>::Make([&](cudaGraph_t* made) {
      const cudaError_t status = cudaStreamEndCapture(context_.stream, made);
      return launched.ok() ? status : cudaSuccess;
    });
    ThrowIfError(launched);
    return Graph::Make([&](cudaGraphExec_t* made) { return cudaGraphInstantiate(made, graph); });
  }

  void LaunchSteps(const std::vector<void*>& key, cudaStream_t stream) const {
    std::vector<char*> bases(arrays_.size());
    for (size_t array = 0; array < bases.size(); ++array) {
      if (schedule_.offsets[array] >= 0)
        bases[array] = static_cast<char*>(key[0]) + schedule_.offsets[array];
    }
    for (const auto& [array, memory] : constants_) bases[array] = static_cast<char*>(memory.get());
    for (size_t next = 2; const External& external : externals_) {
      if (external.staged >= 0)
        bases[external.staged] = static_cast<char*>(key[1]) + external.offset;
      if (arrays_[external.array].place >= kDeviceInput)
        bases[external.array] = static_cast<char*>(key[next++]);
    }
    std::vector<void*> addresses;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      const Step& step = schedule_.steps[i];
      addresses.clear();
      for (const Use& use : step.uses) addresses.push_back(bases[use.array] + use.offset);
      step.library ? step.library(stream, addresses)
                   : kernels_[i]->Launch(context_, step, stream, addresses,
                                         i > 0 && kernels_[i - 1], schedule_.joins_wave[i]);
    }
  }

  std::optional<gpu::Fault> TakeFault() const {
    int64_t* fault = context_.fault();
    if (fault[0] == 0) return std::nullopt;
    Check(cudaMemsetAsync(context_.faulted(), 0, sizeof(int), context_.stream));
    return gpu::Fault{static_cast<int>(std::exchange(fault[0], 0)) - 1, fault[1]};
  }

  Context& context_;
  std::vector<Array> arrays_;
  std::vector<External> externals_;
  int64_t staged_bytes_ = 0;
  std::map<int, std::shared_ptr<void>> constants_;  // By array.
  Schedule schedule_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
  bool capturable_;
  std::deque<Replay> replays_;
};

}  // namespace

std::unique_ptr<gpu::Executable> MakeExecutable(Context& context, gpu::Program program) {
  return std::make_unique<Executable>(context, std::move(program));
}

}  // namespace runnel::cuda

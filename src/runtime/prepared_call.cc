#include "runnel/prepared_call.h"

#include <cstring>

#include "runnel/function_runtime.h"
#include "runtime/plan_cache.h"

namespace runnel {

struct PreparedCall::State {
  Tensor Lend(DType dtype, const Shape& shape, void* data) const {
    return on_gpu ? Tensor::OnGpu(dtype, shape, data) : Tensor(dtype, shape, data);
  }

  const Session& session;
  bool on_gpu = false;
  BufferPool pool = {};
  std::unique_ptr<PlanCache> plans = {};
  std::vector<Tensor> feeds = {};
  std::vector<const Tensor*> feed_pointers = {};
  std::vector<Shape> fetch_shapes = {};
};

PreparedCall::PreparedCall(std::unique_ptr<State> state) : state_(std::move(state)) {}

PreparedCall::~PreparedCall() = default;

Status PreparedCall::Create(Session* session, std::span<const Feed> feeds,
                            std::span<const Port> fetches, std::span<const Node* const> targets,
                            std::unique_ptr<PreparedCall>* call, std::string_view memory) {
  return Catching([&] {
    std::unique_ptr<State> state(new State{Required(session, "session")});
    Signature signature = {{}, {fetches.begin(), fetches.end()}, {targets.begin(), targets.end()}};
    for (const Feed& feed : feeds) signature.feeds.push_back(feed.port);
    state->plans = session->NewPlans(signature, std::vector(fetches.size(), std::string(memory)));
    const Devices& devices = session->functions().environment().devices;
    state->on_gpu = !memory.empty() && devices.gpu(devices.Get(memory));
    for (const auto* ports : {&signature.feeds, &signature.fetches}) {
      for (const Port& port : *ports) {
        Require(IsPlain(RemoveRef(port.dtype())) && port.dtype() != DType::kInvalid,
                "expected '{}' to hold numbers, but it is {}", port.name(), port.dtype());
      }
    }
    static bool no = false;  // Of the feeds' values, compiling looks only at a single bool's.
    for (const auto& [port, shape] : feeds) {
      Require(shape.known(), "expected a whole shape for '{}', got {}", port.name(), shape);
      state->feeds.push_back(state->Lend(RemoveRef(port.dtype()), shape, &no));
    }
    for (const Tensor& feed : state->feeds) state->feed_pointers.push_back(&feed);
    session->Execute({},
                     [&] { state->fetch_shapes = state->plans->Prepare(state->feed_pointers); });
    Required(call, "call").reset(new PreparedCall(std::move(state)));
  });
}

Status PreparedCall::Run(const void* const* feeds, void* const* fetches, const size_t* capacities) {
  return Catching([&] {
    State& state = *state_;
    Require(
        (feeds || state.feeds.empty()) && ((fetches && capacities) || state.fetch_shapes.empty()),
        "a list of buffers is null");
    for (size_t i = 0; Tensor & feed : state.feeds) {
      Require(feeds[i] != nullptr || feed.count() == 0, "the buffer of feed {} is null", i);
      feed = state.Lend(feed.dtype(), feed.shape(), const_cast<void*>(feeds[i++]));
    }
    const BufferPool::Use recycling(state.pool);
    const auto receive = [&](size_t i, Tensor&& result) {
      state.fetch_shapes[i] = result.shape();
      const size_t room = fetches[i] ? capacities[i] : 0;
      if (result.TotalBytes() > room) {
        Fail(Code::kOutOfRange, "fetch {} is {} {}, which needs {} bytes, not {}", i,
             result.dtype(), result.shape(), result.bytes(), room);
      }
      if (state.on_gpu) return gpu::GetBackend().Copy(fetches[i], result.data(), result.bytes());
      if (result.count() > 0) std::memcpy(fetches[i], result.data(), result.bytes());
    };
    state.session.Execute(
        {}, [&] { state.plans->Run(state.feed_pointers, Passing::kBorrow, receive); });
  });
}

const std::vector<Shape>& PreparedCall::fetch_shapes() const { return state_->fetch_shapes; }

}  // namespace runnel

// Collectives. Each lowers to a start and a finish, so that the plan can compute between them.
#include "ops/family.h"
#include "tasks/device_collectives.h"
#include "tasks/job.h"

namespace runnel {
namespace {

using Kind = Collective::Kind;

// For a node that gives none. It is long enough for one member to save or evaluate a model while
// the others wait.
constexpr double kDefaultTimeoutSeconds = 30 * 60;

// The payload of "_StartCollective".
struct Action {
  Kind kind;
  DType dtype;
  bool receives = false;  // The input is the shape.
  std::string merge_op = {};
};

// That of "_FinishCollective".
struct Outcome {
  Shape shape;
  float timeout_seconds;
};

// The group's size, its key and the instance's key are the three inputs from `first` on.
void CheckKeys(const Call& c, int first) {
  for (int i = first; i < first + 3; ++i) c.ShapeOfRank(i, 0);
}

void KeepShape(Call& c) {
  CheckKeys(c, 1);
  c.out() = c.shape(0);
}

void GatherShape(Call& c) {
  KeepShape(c);
  if (!c.ShapeOfLeastRank(0, 1).has_rank()) return;
  const Tensor* size = c.constant(1);
  c.out()[0] = size && size->ToInt() > 0 ? MultiplyDims(c.out()[0], size->ToInt()) : kUnknownDim;
}

Value* Lower(Builder& b, const Call& c, Action action, Value* input, int keys) {
  const Values started =
      b.Emit("_StartCollective", {input, c.inputs[keys], c.inputs[keys + 1], c.inputs[keys + 2]},
             {}, std::move(action));
  return b.Emit("_FinishCollective", started, {{"T", c.out_dtype()}},
                Outcome{c.out(), c.Float("timeout_seconds")})[0];
}

Lowered LowerReduce(Builder& b, const Call& c) {
  Value* merged =
      Lower(b, c, {Kind::kReduce, c.dtype(0), false, c.String("merge_op")}, c.inputs[0], 1);
  return c.String("final_op") == "Div" ? b("Div", {merged, b.Cast(c.inputs[1], c.dtype(0))})
                                       : merged;
}

Collectives& CollectivesOf(Environment& environment) {
  if (environment.job) return environment.job->collectives();
  return *environment.resources.Get<DeviceCollectives>("(collectives)", "");
}

Arrival ArrivalOf(const Context& x) {
  const Devices& devices = x.call().environment->devices;
  const int device = x.call().device;
  const Arrival arrival = {x.in(1).item<int32_t>(), x.in(2).item<int32_t>(),
                           x.in(3).item<int32_t>(), devices.TaskOf(device), device};
  Require(arrival.group_size > 0, "the group's size must be positive, not {}", arrival.group_size);
  const int most = devices.in_cluster() ? devices.size() / devices.per_task() : devices.size();
  if (arrival.group_size > most) {
    Fail(Code::kFailedPrecondition, "the group has {} members, but {}", arrival.group_size,
         devices.in_cluster()
             ? fmt::format("the cluster has {} tasks", most)
             : fmt::format("the session has {} devices; for those of other processes, give it the "
                           "target \"mpi\"",
                           most));
  }
  return arrival;
}

void RunStart(Context& x) {
  const auto& action = x.call().Payload<Action>();
  const auto collective = std::make_shared<Collective>();
  Arrival& arrival = collective->arrival = ArrivalOf(x);
  Tensor input = x.Take(0);
  Shape shape = action.receives ? Shape(input.ToInts()) : input.shape();
  const std::string what = fmt::format("{} {}", action.dtype, shape);
  collective->kind = action.kind;
  if (action.kind == Kind::kReduce) {
    using enum Transport::Reduction;
    const std::string& op = action.merge_op;
    collective->reduction = op == "Add" ? kAdd : op == "Mul" ? kMul : op == "Min" ? kMin : kMax;
    arrival.action = fmt::format("reduces {} by {}", what, op);
    collective->data = input.buffer().unique() ? std::move(input) : input.Copy();
  } else if (action.kind == Kind::kGather) {
    Require(shape.rank() > 0, "cannot gather scalars");
    arrival.action = "gathers " + what;
    collective->share = input.Retained();
    shape[0] = MultiplyDims(shape[0], arrival.group_size);
    collective->data = Tensor(action.dtype, shape);
  } else {
    Require(shape.known(), "cannot receive a tensor of the shape {}", shape);
    arrival.action = "broadcasts " + what;
    arrival.sends = !action.receives;
    collective->data = arrival.sends ? input.Retained() : Tensor(action.dtype, shape);
  }
  CollectivesOf(*x.call().environment).Start(collective);
  x.out() = Tensor::OfObject(DType::kVariant, collective);
}

void RunFinish(Context& x) {
  auto& collective = x.in(0).object<Collective>("collective");
  const double given = x.call().Payload<Outcome>().timeout_seconds;
  const double seconds = given > 0 ? std::min(given, 1e9) : kDefaultTimeoutSeconds;
  CollectivesOf(*x.call().environment)
      .Await(collective, DeadlineAfter(static_cast<int64_t>(std::ceil(1000 * seconds))));
  ThrowIfError(collective.status);
  x.out() = std::move(collective.data);
}

constexpr uint32_t kTraits = kStateful | kCollective | kAnyRank;

constexpr Op kOps[] = {
    {.signature = "CollectiveReduceV2(input: T, group_size: int32, group_key: int32, instance_key: "
                  "int32, ordering_token: Nordering_token*resource) -> (data: T) {T: "
                  "floats|indices, merge_op: 'Min'|'Max'|'Mul'|'Add', final_op: 'Id'|'Div', "
                  "communication_hint: string = 'auto', timeout_seconds: float = 0, is_stateless: "
                  "bool = false, Nordering_token: int >= 0 = 0, max_subdivs_per_device: int = -1}",
     .summary =
         "All-reduce: the element-wise sum, product, least or greatest of a group's tensors.",
     .shape = KeepShape,
     .lower = LowerReduce,
     .traits = kTraits | kWidensHalves},
    {.signature =
         "CollectiveGatherV2(input: T, group_size: int32, group_key: int32, instance_key: int32, "
         "ordering_token: Nordering_token*resource) -> (data: T) {T: "
         "indices|float32|float64|float16, communication_hint: string = 'auto', timeout_seconds: "
         "float = 0, is_stateless: bool = false, Nordering_token: int >= 0 = 0}",
     .summary =
         "All-gather: a group's tensors, joined along the first axis in their members' order.",
     .shape = GatherShape,
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Lower(b, c, {Kind::kGather, c.dtype(0)}, c.inputs[0], 1);
     },
     .traits = kTraits},
    {.signature = "CollectiveBcastSendV2(input: T, group_size: int32, group_key: int32, "
                  "instance_key: int32) -> (data: T) {T: indices|float32|float64|float16|bool, "
                  "communication_hint: string = 'auto', timeout_seconds: float = 0}",
     .summary = "Broadcasts a tensor to the other members of a group.",
     .shape = KeepShape,
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Lower(b, c, {Kind::kBroadcast, c.dtype(0)}, c.inputs[0], 1);
     },
     .traits = kTraits},
    {.signature =
         "CollectiveBcastRecvV2(group_size: int32, group_key: int32, instance_key: int32, shape: "
         "Tshape) -> (data: T) {T: indices|float32|float64|float16|bool, Tshape: indices = int32, "
         "communication_hint: string = 'auto', timeout_seconds: float = 0}",
     .summary = "The tensor that another member of a group broadcasts.",
     .shape =
         [](Call& c) {
           CheckKeys(c, 0);
           c.out() = c.ValueAsShape(3);
         },
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Lower(b, c, {Kind::kBroadcast, c.out_dtype(), true}, c.inputs[3], 0);
     },
     .traits = kTraits},
    {.signature = "_StartCollective(input: T, group_size: int32, group_key: int32, instance_key: "
                  "int32) -> (collective: variant)",
     .summary = "Begins the Action in its payload.",
     .shape = ScalarShapes,
     .run = RunStart,
     .traits = kTraits | kAllocates | kKeepsInputs | kAnyShape},
    {.signature = "_FinishCollective(collective: variant) -> (data: T) {T: type}",
     .summary = "Waits for the Outcome in its payload.",
     .shape = [](Call& c) { c.out() = c.Payload<Outcome>().shape; },
     .run = RunFinish,
     .traits = kTraits | kAllocates | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel

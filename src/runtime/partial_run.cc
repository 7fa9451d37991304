#include "runtime/partial_run.h"

#include <algorithm>
#include <list>
#include <set>

#include "compile/frames.h"
#include "core/cancellation.h"
#include "core/fed_paths.h"

namespace runnel {
namespace {

using Nodes = std::set<const Node*>;

// Strikes off one of what was set up.
void Strike(std::set<Port>& pending, const Port& port, std::span<const Port> whole,
            const char* verb) {
  Require(port.node != nullptr, "an operation is null; was its name not found in the graph?");
  Require(std::ranges::count(whole, port) > 0, "'{}' was not set up to be {}", port.name(), verb);
  Require(pending.erase(port) > 0, "'{}' has been {} already", port.name(), verb);
}

}  // namespace

// One call, and how things stand after it. A run's values are a list that each call extends, by its
// feeds and then by its plan's results.
struct PartialRuns::Stage {
  Signature call;
  std::set<Port> unfed, unfetched;
  std::map<Port, size_t> held;  // Positions among the values.
  size_t value_count = 0;
  Nodes done;

  std::unique_ptr<PlanCache> plans = {};
  std::vector<size_t> arguments = {}, answers = {};  // The plan's feeds and the call's fetches.
  std::list<Stage> next = {};

  bool last() const { return unfed.empty() && unfetched.empty(); }
  void Hold(const Port& port) { held[port] = value_count++; }
};

class PartialRuns::Setup {
 public:
  Setup(const PartialRuns& owner, const Signature& whole)
      : owner_(owner),
        whole_(whole),
        start_{.unfed = {whole.feeds.begin(), whole.feeds.end()},
               .unfetched = {whole.fetches.begin(), whole.fetches.end()}} {
    std::vector<const Node*> roots = whole.targets;
    for (const Port& fetch : whole.fetches) {
      if (!start_.unfed.contains(fetch)) roots.push_back(fetch.node);
    }
    const auto lock = owner.graph_->Lock();
    for (const Item& item :
         OrderNodes(roots, [&](const Port& port) { return start_.unfed.contains(port); }))
      item.node ? Classify(*item.node) : Classify(*item.loop);
  }

  Stage& start() { return start_; }

  Stage& After(Stage& stage, const Session::Request& request) {
    const std::lock_guard lock(mutex_);
    for (Stage& next : stage.next) {
      if (Matches(next.call, request)) return next;
    }
    return stage.next.emplace_back(Plan(stage, SignatureOf(request)));
  }

 private:
  // What a call would run.
  struct Reach {
    Nodes nodes;
    std::set<Port> inputs;
    std::optional<Port> lacks;
  };

  // A node that costs nothing, or that folds, is evaluated again by each call that needs it.
  void Classify(const Node& node) {
    needed_.insert(&node);
    const Role role = node.role();
    const bool pure = node.op && role == Role::kNone && !node.op->Has(kStateful);
    const auto constant = [&](const Port& port) {
      return constants_.contains(port.node) && !IsRef(port.dtype()) && !start_.unfed.contains(port);
    };
    if ((pure || role == Role::kIdentity) && node.controls.empty() &&
        std::ranges::all_of(node.inputs, constant)) {
      constants_.insert(&node);
    } else if (role != Role::kIdentity && role != Role::kSwitch && role != Role::kEnter) {
      once_.insert(&node);
    }
  }

  void Classify(const Frame& frame) {
    for (const Frame::Carried& carried : frame.carried) {
      for (const Node* exit : carried.exits) {
        Classify(*exit);
        exits_.emplace(exit, frame.loop_cond);
      }
    }
  }

  static void Extend(Reach& reach, const Stage& stage, const Port& root) {
    for (std::vector<Port> stack = {root}; !stack.empty();) {
      const Port port = stack.back();
      stack.pop_back();
      const Node& node = *port.node;
      const Port source = node.role() == Role::kPlaceholder ? Port{&node, 0} : port;
      if (stage.held.contains(source)) {
        reach.inputs.insert(source);
      } else if (stage.unfed.contains(source)) {
        reach.lacks = source;
      } else if (!stage.done.contains(&node) && reach.nodes.insert(&node).second) {
        stack.insert(stack.end(), node.inputs.begin(), node.inputs.end());
        for (const Node* control : node.controls) stack.push_back({control, Port::kControl});
      }
    }
  }

  Stage Plan(const Stage& before, const Signature& call) const {
    Stage stage = {call,        before.unfed,       before.unfetched,
                   before.held, before.value_count, before.done};
    for (const Port& feed : call.feeds) {
      Strike(stage.unfed, feed, whole_.feeds, "fed");
      stage.Hold(feed);
    }
    for (const Port& fetch : std::set(call.fetches.begin(), call.fetches.end()))
      Strike(stage.unfetched, fetch, whole_.fetches, "fetched");

    const auto lock = owner_.graph_->Lock();
    Reach reach;
    Signature signature;
    for (const Port& fetch : call.fetches) {
      Extend(reach, stage, fetch);
      if (reach.lacks)
        Fail(Code::kInvalidArgument, "'{}' needs '{}', which has not been fed yet", fetch.name(),
             reach.lacks->name());
    }
    // These run as soon as they can, so that a loop runs only once.
    const auto add_if_possible = [&](const Node* node) {
      Reach wider = reach;
      Extend(wider, stage, {node, Port::kControl});
      if (wider.lacks || stage.done.contains(node)) return;
      reach = std::move(wider);
      signature.targets.push_back(node);
    };
    std::ranges::for_each(whole_.targets, add_if_possible);
    for (const auto& [exit, loop] : exits_) {
      if (reach.nodes.contains(loop)) add_if_possible(exit);
    }

    std::vector<const Node*> earlier(stage.done.begin(), stage.done.end());
    std::ranges::copy_if(reach.nodes, std::inserter(stage.done, stage.done.end()),
                         [&](const Node* node) { return once_.contains(node); });
    signature.feeds.assign(reach.inputs.begin(), reach.inputs.end());
    for (const Port& feed : signature.feeds) stage.arguments.push_back(stage.held.at(feed));
    const auto keep = [&](const Port& port) {
      if (stage.held.contains(port)) return;
      signature.fetches.push_back(port);
      stage.Hold(port);
    };
    std::ranges::for_each(call.fetches, keep);
    for (const Port& fetch : stage.unfetched) {
      if (stage.done.contains(fetch.node) && !stage.unfed.contains(fetch)) keep(fetch);
    }
    for (const Node* node : stage.last() ? Nodes() : needed_) {
      for (const Port& input : node->inputs) {
        if (!stage.done.contains(node) && stage.done.contains(input.node) &&
            !stage.unfed.contains(input))
          keep(input);
      }
    }
    for (const Port& fetch : call.fetches) stage.answers.push_back(stage.held.at(fetch));

    Program program = ProgramOf(owner_.graph_, std::move(signature));
    program.done = std::move(earlier);
    program.allow_dead = true;
    stage.plans = std::make_unique<PlanCache>(std::move(program), owner_.environment_);
    return stage;
  }

  const PartialRuns& owner_;
  const Signature whole_;
  Stage start_;
  // Of the nodes outside any loop: all that the whole run needs, and two kinds of them.
  Nodes needed_, constants_, once_;
  std::map<const Node*, const Node*> exits_;  // To their loop's LoopCond.
  std::mutex mutex_;
};

struct PartialRuns::Run {
  std::shared_ptr<Setup> setup;
  Stage* stage;  // Null once it has ended.
  std::vector<Tensor> values = {};
  FedPaths::Shares fed = {};
  std::mutex mutex = {};
  bool begun = false;  // Under the lock of all the runs.
};

PartialRuns::PartialRuns(std::shared_ptr<const Graph> graph, Environment& environment)
    : graph_(std::move(graph)), environment_(environment) {}

PartialRuns::~PartialRuns() = default;

std::string PartialRuns::Begin(const Signature& whole) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(revision_, graph_->revision()) != revision_) setups_.clear();
  auto found = setups_.find(whole);
  if (found == setups_.end()) {
    CheckSignature(*graph_, whole);
    found = setups_.emplace(whole, std::make_shared<Setup>(*this, whole)).first;
  }
  std::string handle = std::to_string(++begun_);
  runs_.emplace(handle, new Run{found->second, &found->second->start()});
  return handle;
}

void PartialRuns::Continue(std::string_view handle, const Session::Request& request,
                           Session::Receiver receive) {
  constexpr const char* kOver = "there is no such partial run: it has ended, or was never set up";
  std::unique_lock lock(mutex_);
  const auto found = runs_.find(handle);
  Require(found != runs_.end(), kOver);
  const std::shared_ptr<Run> run = found->second;
  run->begun = true;
  lock.unlock();

  const std::lock_guard turn(run->mutex);
  Require(run->stage != nullptr, kOver);
  Stage& stage = run->setup->After(*run->stage, request);
  for (size_t i = 0; i < request.feeds.size(); ++i)
    CheckFeed(request.feed_ports[i], *request.feeds[i]);
  run->stage = nullptr;
  try {
    std::vector<Tensor>& values = run->values;
    values.reserve(stage.value_count);
    for (const Tensor* feed : request.feeds)
      stage.last() ? values.emplace_back().Borrow(*feed) : values.push_back(feed->Copy());
    RunContext context = RunContext::Current();
    const FedPaths fed(run->fed, context.fed);
    if (!stage.last()) context.fed->AddTo(run->fed);
    context.fed = &fed;
    const RunContext::Use use(context);
    std::vector<const Tensor*> arguments;
    for (const size_t position : stage.arguments) arguments.push_back(&values[position]);
    stage.plans->Run(arguments, Passing::kShare, [&](size_t /*index*/, Tensor&& result) {
      values.push_back(std::move(result));
    });
    for (size_t i = 0; i < stage.answers.size(); ++i) {
      const Tensor& answer = values[stage.answers[i]];
      if (!answer) FailDead(stage.call.fetches[i].name());
      receive(i, Tensor(answer));
    }
  } catch (...) {
    End(handle);
    throw;
  }
  if (stage.last()) return End(handle);
  run->stage = &stage;
}

void PartialRuns::End(std::string_view handle, bool only_if_begun) {
  const std::lock_guard lock(mutex_);
  const auto found = runs_.find(handle);
  if (found != runs_.end() && (found->second->begun || !only_if_begun)) runs_.erase(found);
}

void PartialRuns::EndAll() {
  const std::lock_guard lock(mutex_);
  runs_.clear();
}

}  // namespace runnel

#include "cli/show.h"

#include <fmt/format.h>

#include "cli/drawing.h"
#include "cli/failure.h"
#include "cli/op_counts.h"
#include "cli/print.h"
#include "compile/shape_inference.h"
#include "runtime/graph_variables.h"
#include "runtime/saved_model.h"

namespace runnel::cli {
namespace {

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

// Each part is printed as it comes, or gathered into one JSON object.
class Report {
 public:
  explicit Report(bool json) : json_(json) {}

  void Title(std::string_view kind, const std::string& path, std::string_view more) {
    members_ = {{"kind", kind}, {"path", path}};
    if (!json_) fmt::print("{} {}{}\n", kind, Printable(path), Printable(more));
  }
  void Add(std::string key, Json value) { members_.emplace_back(std::move(key), std::move(value)); }
  // Without a heading, the rows go on from the last part.
  void Part(const std::string& heading, std::string_view alignments,
            const std::vector<TableRow>& rows) const {
    if (json_) return;
    if (!heading.empty()) PrintHeading(heading);
    PrintTable(alignments, rows);
  }
  void Finish() const {
    if (json_) Json(members_).Print();
  }

 private:
  bool json_;
  Json::Object members_;
};

OpCounts CountOps(const Graph& graph, const Endpoints& inputs, const Endpoints& outputs) {
  OpCounts ops(graph);
  for (const Endpoint& input : inputs) ops.StopAt(input.port.node);
  for (const Endpoint& output : outputs) ops.Visit(output.port.node);
  return ops;
}

Json ShowInterface(const Graph& graph, const Interface& interface, const Report& report) {
  const bool bare = interface.name.empty();
  std::vector<TableRow> rows;
  const auto list = [&](const std::string& kind, const Endpoints& endpoints) {
    Json::Array listed;
    for (const Endpoint& e : endpoints) {
      const Shape shape =
          bare && kind == "output" ? ShapeInference::Of(graph).ShapeOf(e.port) : e.shape;
      const std::string tensor = e.port.node ? e.port.name() : "a sparse or composite tensor";
      rows.push_back({fmt::format("{:6}", kind), e.name,
                      FormatType(e.dtype, shape) + (bare ? "" : "  (" + tensor + ")") +
                          (e.optional ? "  optional" : "")});
      listed.emplace_back(Json::Object{{"name", e.name},
                                       {"dtype", e.dtype},
                                       {"shape", shape},
                                       {"tensor", e.port.node ? Json(tensor) : Json()}});
    }
    return listed;
  };
  const std::vector<std::string> missing =
      CountOps(graph, interface.inputs, interface.outputs).missing();
  const Json::Object json = {{"name", bare ? Json() : interface.name},
                             {"inputs", list("input", interface.inputs)},
                             {"outputs", list("output", interface.outputs)},
                             {"missing_ops", missing}};
  report.Part(bare ? "placeholders and final nodes" : "signature " + interface.name, "<<<", rows);
  if (!missing.empty())
    report.Part("", "<",
                {{fmt::format("needs ops that Runnel lacks: {}", fmt::join(missing, ", "))}});
  return json;
}

void ShowInterfaces(const Model& model, const std::string& signature, Report& report) {
  const Graph& graph = model.graph();
  const auto& meta = model.meta();
  const std::vector<std::string> tags =
      meta ? meta->meta_info_def.tags : std::vector<std::string>();
  report.Title(model.kind(), model.path(),
               tags.empty() ? fmt::format(", {} nodes", graph.num_nodes())
                            : fmt::format(", tags: {}", fmt::join(tags, ", ")));
  Json::Array interfaces;
  for (const Interface& interface : model.interfaces()) {
    if (signature.empty() || signature == interface.name)
      interfaces.push_back(ShowInterface(graph, interface, report));
  }
  OpCounts loading(graph);
  for (const std::string& name : meta ? LoadingOps(*meta) : std::vector<std::string>())
    loading.Visit(graph.nodes().Find(name));
  if (!loading.missing().empty())
    report.Part(
        fmt::format("loading needs ops that Runnel lacks: {}", fmt::join(loading.missing(), ", ")),
        "", {});
  report.Add("tags", tags);
  report.Add("signatures", interfaces);
  report.Add("missing_loading_ops", loading.missing());
}

// A list of tensors that are kept, with their total size.
Json ShowStored(const std::string& heading, std::string_view noun, const Endpoints& tensors,
                const Report& report) {
  std::vector<TableRow> rows;
  Json::Array json;
  int64_t elements = 0, bytes = 0;
  for (const Endpoint& tensor : tensors) {
    const int64_t count = IsPlain(tensor.dtype) ? std::max<int64_t>(tensor.shape.count(), 0) : 0;
    elements = AddDims(elements, count);
    bytes = AddDims(bytes, MultiplyDims(count, ElementSize(tensor.dtype)));
    rows.push_back({tensor.name, FormatType(tensor.dtype, tensor.shape)});
    json.emplace_back(
        Json::Object{{"name", tensor.name}, {"dtype", tensor.dtype}, {"shape", tensor.shape}});
  }
  report.Part(fmt::format("{}{}, {}, {}", heading, Counted(std::ssize(tensors), noun),
                          Counted(elements, "number"), FormatBytes(bytes)),
              "<<", rows);
  return json;
}

Json ShowCheckpoint(const std::string& prefix, const std::string& heading, const Report& report) {
  Endpoints tensors;
  for (const auto checkpoint = Checkpoint::Open(prefix);
       const auto& [name, listing] : checkpoint->listings())
    tensors.push_back({name, {}, listing.dtype, listing.shape});
  return ShowStored(heading, "tensor", tensors, report);
}

void ShowVariables(const Model& model, Report& report) {
  Endpoints variables;
  for (int id = 0; id < model.graph().num_nodes(); ++id) {
    const Node& node = model.graph().nodes()[id];
    if (DeclaresVariable(node))
      variables.push_back(
          {node.name(), {}, DTypeOfVariable(node), ToShape(*node.attr("shape").shape)});
  }
  std::ranges::sort(variables, {}, &Endpoint::name);
  report.Add("variables", ShowStored("", "variable", variables, report));
  const std::string& prefix = model.checkpoint();
  report.Add("checkpoint",
             prefix.empty()
                 ? Json()
                 : Json::Object{
                       {"path", prefix},
                       {"tensors", ShowCheckpoint(prefix, "checkpoint " + prefix + ": ", report)}});
}

void ShowOps(const OpCounts& ops, Report& report) {
  std::vector<std::pair<std::string, int64_t>> counts(ops.counts().begin(), ops.counts().end());
  std::ranges::stable_sort(counts, {}, [](const auto& entry) { return -entry.second; });
  const std::vector<std::string> missing = ops.missing();
  std::vector<TableRow> rows;
  int64_t nodes = 0;
  for (const auto& [op, count] : counts) {
    rows.push_back(
        {Grouped(count), op, std::ranges::count(missing, op) > 0 ? "Runnel lacks it" : ""});
    nodes += count;
  }
  report.Part(Counted(std::ssize(counts), "op") + " in " + Counted(nodes, "node"), "><<", rows);
  report.Add("ops", Json::Object(counts.begin(), counts.end()));
}

void ShowPlan(const CompiledSample& compiled, Report& report) {
  const Plan& plan = compiled.plan();
  std::vector<TableRow> rows;
  Json::Array steps;
  int64_t operations = 0;
  for (const Step& step : plan.steps) {
    const StepSummary summary(*step.call);
    rows.push_back({std::to_string(rows.size() + 1), summary.Title(), summary.description});
    steps.emplace_back(summary.ToJson());
    operations += summary.operations;
  }
  report.Part(
      fmt::format("plan: {}, {} operations, an arena of {}", Counted(std::ssize(rows), "step"),
                  Grouped(operations), FormatBytes(plan.arena_bytes)),
      "<<<", compiled.sample().ToRows());
  report.Part("", "><<", rows);
  report.Add("plan", Json::Object{{"inputs", compiled.sample().ToJson()},
                                  {"arena_bytes", plan.arena_bytes},
                                  {"steps", steps}});
}

void ShowModel(const Model& model, const RunArguments& run, const ShowArguments& arguments,
               Report& report) {
  const bool chosen = !run.signature.empty() || !run.fetches.empty();
  std::optional<Invocation> invocation;
  if (chosen || arguments.plan || !arguments.drawing.empty()) invocation.emplace(model, run);
  std::optional<CompiledSample> compiled;
  if (arguments.plan && invocation) compiled.emplace(*invocation);
  if (!arguments.drawing.empty() && invocation) {
    return SaveDrawing(compiled ? DrawPlan(*compiled, invocation->outputs())
                                : DrawGraph(*invocation, arguments.depth),
                       arguments.drawing);
  }
  Blaming(Exit::kModel, [&] {
    ShowInterfaces(model, run.signature, report);
    if (arguments.variables) ShowVariables(model, report);
    if (!arguments.ops) return;
    Interface all;
    for (const Interface& interface : model.interfaces()) {
      all.inputs.insert(all.inputs.end(), interface.inputs.begin(), interface.inputs.end());
      all.outputs.insert(all.outputs.end(), interface.outputs.begin(), interface.outputs.end());
    }
    ShowOps(CountOps(model.graph(), all.inputs, invocation ? invocation->outputs() : all.outputs),
            report);
  });
  if (compiled) ShowPlan(*compiled, report);
  report.Finish();
}

}  // namespace

void Show(const ModelArguments& model, const RunArguments& run, const ShowArguments& arguments,
          bool json) {
  Report report(json);
  const std::string prefix = MaybeSavedModelDirectory(model.path) ? "" : FindCheckpoint(model.path);
  if (prefix.empty()) return ShowModel(Model(model), run, arguments, report);
  Blaming(Exit::kUsage, [&] {
    Require(!arguments.ops && !arguments.plan && arguments.drawing.empty(),
            "'{}' is a checkpoint, which has no graph", model.path);
  });
  report.Title("checkpoint", prefix, "");
  report.Add("tensors", Blaming(Exit::kModel, [&] { return ShowCheckpoint(prefix, "", report); }));
  report.Finish();
}

}  // namespace runnel::cli

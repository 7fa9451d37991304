#include "runnel/graph_runner.h"

#include "runtime/partial_run.h"
#include "runtime/request.h"

namespace runnel {

Status GraphRunner::Run(const Graph* graph, FunctionLibraryRuntime* functions,
                        const NamedTensorList& inputs, const std::vector<std::string>& output_names,
                        std::vector<Tensor>* outputs) const {
  return Collect(outputs, [&](Session::Receiver receive) {
    const std::shared_ptr<const Graph> borrowed(std::shared_ptr<void>(), &Required(graph, "graph"));
    std::optional<ProcessFunctionLibraryRuntime> own;
    const FunctionLibraryRuntime& runtime = functions ? *functions : own.emplace(borrowed);
    const NamedRequest named(*graph, inputs, output_names, {});
    Program program = ProgramOf(borrowed, SignatureOf(named.request()));
    CheckSignature(*graph, program.signature);
    program.device = runtime.device_index();
    PlanCache plans(std::move(program), runtime.parent().environment());
    runtime.parent().Execute({}, plans, named.request().feeds,
                             [&](size_t i, Tensor&& result) { receive(i, result.Copy()); });
    return Status();
  });
}

}  // namespace runnel

#include "gradients/gradients.h"

#include "c_api/handles.h"

namespace {

std::vector<runnel::Port> ToPorts(const TF_Output* outputs, int count, std::string_view name) {
  runnel::Require(count == 0 || (count > 0 && outputs != nullptr),
                  "'{}' is not a list of {} outputs", name, count);
  std::vector<runnel::Port> ports(count);
  for (int i = 0; i < count; ++i) ports[i] = runnel::ToPort(outputs[i]);
  return ports;
}

}  // namespace

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  runnel::Guarded(status, [&] {
    runnel::Require(nx == 0 || dy != nullptr, "'dy' is null");
    const std::vector<runnel::Port> gradients = AddGradients(
        *runnel::Required(graph, "graph").graph, ToPorts(y, ny, "y"), ToPorts(x, nx, "x"),
        ToPorts(dx, dx ? ny : 0, "dx"), prefix ? std::optional<std::string>(prefix) : std::nullopt);
    for (int i = 0; i < nx; ++i) dy[i] = {ToOperation(gradients[i].node), gradients[i].index};
  });
}

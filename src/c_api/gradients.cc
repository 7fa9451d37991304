#include "gradients/gradients.h"

#include "c_api/handles.h"

using runnel::ToPorts;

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

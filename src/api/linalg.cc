#include "runnel/linalg.h"

#include "compile/partition.h"
#include "plan/workspace.h"
#include "runtime/run_scope.h"

namespace runnel {
namespace {

// Above this, compiling costs little beside the arithmetic, and the plan's memory is not worth
// keeping. That does not hold on a GPU.
constexpr int64_t kMostKeptElements = 1 << 16;

int CardOf(const Tensor& tensor) {
  if (!tensor.on_gpu() || tensor.count() == 0) return -1;
  const int card = gpu::GetBackend().CardOf(tensor.data());
  Require(card >= 0, "the matrices are not in a GPU's memory");
  return card;
}

Devices DevicesOf(int card) {
  return card < 0 ? Devices()
                  : Devices({.gpu_options = {.visible_device_list = std::to_string(card)}});
}

// The plan of one op, for one dtype, shape and place.
class Inverter {
 public:
  Inverter(std::string_view op, const Tensor& like)
      : op_(op),
        card_(CardOf(like)),
        environment_{DevicesOf(card_)},
        plan_(Compile(like)),
        workspace_(plan_) {}

  bool Suits(std::string_view op, const Tensor& matrices) const {
    const Value& parameter = *plan_.block->parameters[0];
    return op == op_ && CardOf(matrices) == card_ && parameter.dtype == matrices.dtype() &&
           parameter.shape == matrices.shape();
  }

  Tensor Run(const Tensor& matrices) {
    workspace_.parameter(0).Borrow(matrices);
    workspace_.Run();
    return workspace_.TakeResult(0);
  }

 private:
  Plan Compile(const Tensor& like) {
    Compilation compilation = {.environment = environment_,
                               .device = environment_.devices.preferred()};
    const auto block = std::make_shared<Block>();
    BlockBuilder b(compilation, *block);
    Value* matrices = b.Parameter(like.dtype(), like.shape());
    const std::shared_ptr<gpu::Device>& gpu = environment_.devices.gpu(compilation.device);
    block->results = gpu ? b.Emit("_ToGpu", {b(op_, {b("_ToHost", {matrices})})}, {}, gpu)
                         : Values{b(op_, {matrices})};
    return PlanOnDevices(compilation, block);
  }

  std::string_view op_;
  int card_;  // -1 for the host.
  Environment environment_;
  Plan plan_;
  Workspace workspace_;
};

Status Invert(std::string_view op, const Tensor& matrices, Tensor* inverses) {
  return Catching([&] {
    Require(IsFloating(matrices.dtype()) || IsComplex(matrices.dtype()),
            "expected float32, float64 or complex matrices, got {}", matrices.dtype());
    static const int threads = UsableCores();
    const RunScope scope({}, threads);
    thread_local std::unique_ptr<Inverter> last;
    std::unique_ptr<Inverter> inverter = std::move(last);
    if (!inverter || !inverter->Suits(op, matrices))
      inverter = std::make_unique<Inverter>(op, matrices);
    const bool small = matrices.count() <= kMostKeptElements || matrices.on_gpu();
    Required(inverses, "inverses") = inverter->Run(matrices);
    if (small) last = std::move(inverter);
  });
}

}  // namespace

Status InvertMatrix(const Tensor& matrices, Tensor* inverses) {
  return Invert("MatrixInverse", matrices, inverses);
}

Status InvertPositiveDefinite(const Tensor& matrices, Tensor* inverses) {
  return Invert("_InvertPositive", matrices, inverses);
}

}  // namespace runnel

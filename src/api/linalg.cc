#include "runnel/linalg.h"

#include "compile/partition.h"
#include "plan/workspace.h"
#include "runtime/run_scope.h"

namespace runnel {
namespace {

// Above this, compiling costs little beside the arithmetic, and the plan's memory is not worth
// keeping.
constexpr int64_t kMostKeptElements = 1 << 16;

// The plan of one op, for one dtype and shape.
class Inverter {
 public:
  Inverter(std::string_view op, const Tensor& like)
      : op_(op), plan_(Compile(like)), workspace_(plan_) {}

  bool Suits(std::string_view op, const Tensor& matrices) const {
    const Value& parameter = *plan_.block->parameters[0];
    return op == op_ && parameter.dtype == matrices.dtype() && parameter.shape == matrices.shape();
  }

  Tensor Run(const Tensor& matrices) {
    workspace_.parameter(0).Borrow(matrices);
    workspace_.Run();
    return workspace_.TakeResult(0);
  }

 private:
  Plan Compile(const Tensor& like) {
    Compilation compilation = {environment_};
    const auto block = std::make_shared<Block>();
    BlockBuilder b(compilation, *block);
    block->results = {b(op_, {b.Parameter(like.dtype(), like.shape())})};
    return PlanOnDevices(compilation, block);
  }

  std::string_view op_;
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
    const bool small = matrices.count() <= kMostKeptElements;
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

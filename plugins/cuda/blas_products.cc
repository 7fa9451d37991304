// Products by cuBLASLt. Its matrices are column-major, so it computes the transpose of the result
// from the operands in reverse order.
#include "cuda/library_product.h"
#include "cuda/source.h"

namespace runnel::cuda {
namespace {

constexpr int kCandidates = 8;

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
using Descriptor = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;
using Preference = Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

// A view [batch, rows, columns] that has one of its last two axes dense.
struct Matrices {
  bool transposed() const { return view.strides[2] != 1; }
  int64_t leading() const { return view.strides[transposed() ? 2 : 1]; }
  int64_t dense() const { return view.dims[transposed() ? 1 : 2]; }
  bool valid() const {
    return view.strides[transposed() ? 1 : 2] == 1 && leading() >= dense() && view.strides[0] >= 0;
  }

  Layout Describe(cudaDataType type) const {
    Layout layout = Layout::Make(cublasLtMatrixLayoutCreate, type, dense(),
                                 view.dims[transposed() ? 2 : 1], leading());
    const auto batch = static_cast<int32_t>(view.dims[0]);
    Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                           sizeof batch));
    Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                           &view.strides[0], sizeof(int64_t)));
    return layout;
  }

  StridedView view;
};

// Joins the axes from `first` up to `last` into one, if they can be.
bool Join(StridedView& view, int first, int last) {
  StridedView joined = Axes(view, first, last);
  CollapseAxes({&joined, 1}, 1);
  if (joined.rank() > 1) return false;
  for (const auto member : {&StridedView::dims, &StridedView::strides}) {
    Ints& list = view.*member;
    list.insert(list.erase(list.begin() + first, list.begin() + last), (joined.*member)[0]);
  }
  return true;
}

struct Multiplication {
  void Set(cublasLtMatmulDescAttributes_t attribute, const auto& value) const {
    Check(cublasLtMatmulDescSetAttribute(descriptor, attribute, static_cast<const void*>(&value),
                                         sizeof value));
  }

  Descriptor descriptor;
  Layout left, right, out;
};

template <class T>
std::vector<LibraryCall> Candidates(Lowering& lowering, const LibraryProduct& product,
                                    const Matrices& left, const Matrices& right) {
  constexpr bool kDouble = std::is_same_v<T, double>;
  const cudaDataType type = kDouble ? CUDA_R_64F : CUDA_R_32F;
  const cublasComputeType_t compute = kDouble ? CUBLAS_COMPUTE_64F
                                      : lowering.Rounds(DType::kFloat)
                                          ? CUBLAS_COMPUTE_32F_FAST_TF32
                                          : CUBLAS_COMPUTE_32F;
  const Matrices out = {
      StridedView::Dense({left.view.dims[0], left.view.dims[1], right.view.dims[2]})};
  const auto m = std::make_shared<Multiplication>(
      Descriptor::Make(cublasLtMatmulDescCreate, compute, type), left.Describe(type),
      right.Describe(type), out.Describe(type));
  m->Set(CUBLASLT_MATMUL_DESC_TRANSA, right.transposed() ? CUBLAS_OP_T : CUBLAS_OP_N);
  m->Set(CUBLASLT_MATMUL_DESC_TRANSB, left.transposed() ? CUBLAS_OP_T : CUBLAS_OP_N);
  const bool bias = product.bias.has_value(), residual = product.residual.has_value();
  m->Set(CUBLASLT_MATMUL_DESC_EPILOGUE,
         product.relu ? (bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU)
                      : (bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));

  const Preference preference = Preference::Make(cublasLtMatmulPreferenceCreate);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    Check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{LibraryProduct::kWorkspaceBytes});
  for (const auto attribute :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    prefer(attribute, uint32_t{16});
  cublasLtHandle_t handle = lowering.context.blas_lt();
  cublasLtMatmulHeuristicResult_t results[kCandidates];
  int count = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle, m->descriptor, m->right, m->left, m->out, m->out,
                                     preference, kCandidates, results, &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  Check(status);

  std::vector<LibraryCall> calls;
  for (const cublasLtMatmulHeuristicResult_t& result : std::span(results, count)) {
    calls.emplace_back([=, algorithm = result.algo](cudaStream_t stream, Addresses at) {
      using enum LibraryProduct::Address;
      const T one = 1, beta = residual;
      if (bias) m->Set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, at[kBias]);
      Check(cublasLtMatmul(handle, m->descriptor, &one, at[kRight], m->right, at[kLeft], m->left,
                           &beta, at[residual ? kResidual : kOut], m->out, at[kOut], m->out,
                           &algorithm, at[kWorkspace], LibraryProduct::kWorkspaceBytes, stream));
    });
  }
  return calls;
}

}  // namespace

bool LowerToBlas(Lowering& lowering, const Operation& given) {
  if (given.kind != Kind::kMatMul) return false;
  Operation operation = given;
  Matrices right = {operation.inputs[1].view};
  const int rank = right.view.rank();
  if (!Join(right.view, 0, rank - 2)) return false;
  // If one right operand serves all the rows, they are one matrix, though it takes a copy.
  const bool shared = right.view.strides[0] == 0;
  if (StridedView rows = given.inputs[0].view; shared && !Join(rows, 0, rank - 1))
    operation.inputs[0] = lowering.Evaluate({Kind::kMap, {given.inputs[0]}});
  Matrices left = {operation.inputs[0].view};
  if (shared) right.view.dims[0] = 1;
  if (!(shared ? Join(left.view, 0, rank - 1) && Join(left.view, 0, 0)
               : Join(left.view, 0, rank - 2)))
    return false;

  const bool is_float = operation.outputs[0].dtype == DType::kFloat;
  // Tensor cores want the depth to be the dense axis. That is worth a copy only if it is made once.
  const bool packs = shared && lowering.IsConstant(operation.inputs[1]);
  LibraryProduct product(operation, packs, is_float);
  if (packs) {
    product.packing = Axes(right.view, 1, 3).Permuted({{1, 0}});
    right.view.strides = {0, 1, right.view.dims[1]};
  }
  if (!left.valid() || !right.valid()) return false;
  const std::string description = fmt::format(
      "product {} {} {} {}", fmt::join(left.view.dims, ","), fmt::join(left.view.strides, ","),
      fmt::join(right.view.dims, ","), fmt::join(right.view.strides, ","));
  return product.Lower(lowering, description, [&] {
    return (is_float ? Candidates<float> : Candidates<double>)(lowering, product, left, right);
  });
}

}  // namespace runnel::cuda

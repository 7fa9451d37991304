// Convolutions and the gradients of their filters, by cuDNN's graphs.
#include <algorithm>
#include <deque>

#include "cuda/library_product.h"
#include "cuda/source.h"

namespace runnel::cuda {
namespace {

using enum LibraryProduct::Address;

constexpr size_t kCandidates = 10;

// One of cuDNN's descriptors, which keeps those alive that it was made from.
class Node {
 public:
  explicit Node(cudnnBackendDescriptorType_t type)
      : state_(std::make_shared<State>(Handle::Make([&](cudnnBackendDescriptor_t* made) {
          return cudnnBackendCreateDescriptor(type, made);
        }))) {}

  cudnnBackendDescriptor_t get() const { return state_->handle; }

  template <class T>
  Node& SetAll(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
               const std::vector<T>& values) {
    Check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                   static_cast<const void*>(values.data())));
    return *this;
  }
  Node& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, auto value) {
    Check(cudnnBackendSetAttribute(get(), name, type, 1, static_cast<const void*>(&value)));
    return *this;
  }
  Node& Set(cudnnBackendAttributeName_t name, const Ints& values) {
    return SetAll(name, CUDNN_TYPE_INT64, values);
  }
  Node& Link(cudnnBackendAttributeName_t name, const std::vector<Node>& nodes) {
    state_->parts.insert(state_->parts.end(), nodes.begin(), nodes.end());
    return SetAll(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, HandlesOf(nodes));
  }

  // False if cuDNN cannot do what it describes.
  bool TryFinish() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  Node Finish() const {
    Check(cudnnBackendFinalize(get()));
    return *this;
  }

  template <class T>
  std::vector<T> Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                     std::vector<T> room) const {
    int64_t count = 0;
    Check(cudnnBackendGetAttribute(get(), name, type, std::ssize(room), &count,
                                   static_cast<void*>(room.data())));
    room.resize(std::min<size_t>(count, room.size()));
    return room;
  }
  std::vector<Node> GetNodes(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                             int most) const {
    std::vector<Node> nodes;
    for (int i = 0; i < most; ++i) nodes.emplace_back(type).state_->parts.push_back(*this);
    nodes.erase(
        nodes.begin() + std::ssize(Get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, HandlesOf(nodes))),
        nodes.end());
    return nodes;
  }

 private:
  using Handle = Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor>;
  struct State {
    explicit State(Handle handle) : handle(std::move(handle)) {}

    std::vector<Node> parts;
    Handle handle;
  };

  static std::vector<cudnnBackendDescriptor_t> HandlesOf(const std::vector<Node>& nodes) {
    std::vector<cudnnBackendDescriptor_t> handles;
    for (const Node& node : nodes) handles.push_back(node.get());
    return handles;
  }

  std::shared_ptr<State> state_;
};

// A convolution's geometry as cuDNN has it: channels first in dims, and last in memory.
struct Geometry {
  Geometry(const Window& window, const Ints& given_filter)
      : image{window.batch, window.channels},
        filter{given_filter.back(), given_filter.end()[-2]},
        result{window.batch, given_filter.back()} {
    for (const WindowAxis* axis : {&window.z, &window.y, &window.x}) {
      if (axis == &window.z && axis->input == 1 && axis->output == 1 && axis->size == 1 &&
          axis->before == 0)
        continue;
      image.push_back(axis->input);
      filter.push_back(axis->size);
      result.push_back(axis->output);
      strides.push_back(axis->stride);
      dilations.push_back(axis->dilation);
      pads.push_back(axis->before);
    }
  }

  std::string ToString() const {
    std::string text;
    for (const Ints* list : {&image, &filter, &result, &strides, &dilations, &pads})
      text += ListToString(*list);
    return text;
  }

  Ints image, filter, result, strides, dilations, pads;
};

class Graph {
 public:
  Graph(const Geometry& g, const LibraryProduct& product, bool forward)
      : type_(product.out.dtype == DType::kFloat ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE) {
    const Node convolution = Node(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                                 .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, type_)
                                 .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                                      CUDNN_CROSS_CORRELATION)
                                 .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {std::ssize(g.strides)})
                                 .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, g.strides)
                                 .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, g.dilations)
                                 .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, g.pads)
                                 .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, g.pads)
                                 .Finish();
    if (!forward) {
      Node node(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR);
      node.Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, {Tensor(g.image, kLeft)})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, {Tensor(g.result, kRight)})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, {Tensor(g.filter, kOut)})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, {convolution});
      Add(node, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA);
      return;
    }
    int left =
        int{product.residual.has_value()} + int{product.bias.has_value()} + int{product.relu};
    const auto next = [&] {
      return Tensor(g.result, left-- == 0 ? int{kOut} : kFirstVirtual + left + 1);
    };
    Node result = next();
    Node node(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    node.Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {Tensor(g.image, kLeft)})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {Tensor(g.filter, kRight)})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {result})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {convolution});
    Add(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA);
    Ints per_channel(g.result.size(), 1);
    per_channel[1] = g.result[1];
    if (product.residual)
      result = Apply(CUDNN_POINTWISE_ADD, result, {Tensor(g.result, kResidual)}, next());
    if (product.bias)
      result = Apply(CUDNN_POINTWISE_ADD, result, {Tensor(per_channel, kBias)}, next());
    if (product.relu) Apply(CUDNN_POINTWISE_RELU_FWD, result, {}, next());
  }

  std::vector<LibraryCall> Candidates(Context& context, bool rounds) const {
    Node graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    cudnnHandle_t handle = context.dnn(context.stream);
    graph.Link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_)
        .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
    Node heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    if (!graph.TryFinish()) return {};
    heuristics.Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A);
    if (!heuristics.TryFinish()) return {};
    std::vector<LibraryCall> calls;
    for (const Node& config : heuristics.GetNodes(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                  CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 64)) {
      if (calls.size() == kCandidates || !IsAcceptable(config, rounds)) continue;
      Node plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {config})
          .Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle);
      if (!plan.TryFinish() ||
          plan.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Ints(1)).at(0) >
              LibraryProduct::kWorkspaceBytes)
        continue;
      calls.emplace_back([&context, plan, ids = ids_](cudaStream_t stream, Addresses at) {
        std::vector<void*> pointers;
        for (const int64_t id : ids) pointers.push_back(at[id - 1]);
        const Node operands =
            Node(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
                .SetAll(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
                .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, at[kWorkspace])
                .Finish();
        Check(cudnnBackendExecute(context.dnn(stream), plan.get(), operands.get()));
      });
    }
    return calls;
  }

 private:
  static constexpr int kFirstVirtual = 16;

  // It must keep the precision and give the same bits in each run. One that is compiled at run time
  // would take seconds to try.
  bool IsAcceptable(const Node& config, bool rounds) const {
    const Node engine =
        config.GetNodes(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    for (const auto note :
         engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                    std::vector<cudnnBackendNumericalNote_t>(CUDNN_NUMERICAL_NOTE_TYPE_COUNT))) {
      const bool harmless =
          note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
          (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && (rounds || type_ == CUDNN_DATA_DOUBLE));
      if (!harmless) return false;
    }
    const auto behaviors =
        engine.Get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                   std::vector<cudnnBackendBehaviorNote_t>(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
    return std::ranges::count(behaviors, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
  }

  Node Tensor(const Ints& dims, int address) {
    Ints strides(dims.size(), 1);
    int64_t size = dims[1];
    for (size_t axis = dims.size() - 1; axis > 1; size *= dims[axis--]) strides[axis] = size;
    strides[0] = size;
    if (address < kFirstVirtual) ids_.push_back(address + 1);
    return Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type_)
        .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
        .Set(CUDNN_ATTR_TENSOR_STRIDES, strides)
        .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {address + 1})
        .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
        .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, address >= kFirstVirtual)
        .Finish();
  }

  // Its result replaces what the output held.
  void Add(Node& node, cudnnBackendAttributeName_t alpha, cudnnBackendAttributeName_t beta) {
    for (const auto& [name, value] : {std::pair(alpha, 1.0), {beta, 0.0}})
      type_ == CUDNN_DATA_FLOAT ? node.Set(name, CUDNN_TYPE_FLOAT, static_cast<float>(value))
                                : node.Set(name, CUDNN_TYPE_DOUBLE, value);
    operations_.push_back(node.Finish());
  }

  Node Apply(cudnnPointwiseMode_t mode, const Node& x, const std::vector<Node>& second,
             const Node& y) {
    const Node function = Node(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                              .Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                              .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, type_)
                              .Finish();
    Node node(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    node.Link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function})
        .Link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x})
        .Link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {y});
    if (!second.empty()) node.Link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, second);
    operations_.push_back(node.Finish());
    return y;
  }

  cudnnDataType_t type_;
  std::vector<Node> operations_;
  Ints ids_;  // Of the tensors in memory: their Address plus one.
};

// The operation with the same padding on both sides of each axis; its image is copied to be so.
// Some of cuDNN's kernels accept uneven padding, and then give wrong answers.
std::optional<Operation> WithEvenPadding(Lowering& lowering, Operation operation) {
  Window& w = operation.window;
  const Shape given = {w.batch, w.z.input, w.y.input, w.x.input, w.channels};
  Ints pads = {0, 0};
  for (WindowAxis* axis : {&w.z, &w.y, &w.x}) {
    // Any padding after, from this to less than a stride more, gives the same outputs.
    const int64_t least = axis->Reach() - axis->input - axis->before;
    const int64_t even = std::min(axis->before, least + axis->stride - 1);
    if (even < 0) return {};
    pads.insert(pads.end(), {axis->before - even, std::max<int64_t>(least - even, 0)});
    axis->input += pads.end()[-2] + pads.back();
    axis->before = even;
  }
  const Shape padded = {w.batch, w.z.input, w.y.input, w.x.input, w.channels};
  if (padded == given) return operation;
  pads.resize(10);
  Operand image = operation.inputs[0];
  (image.view = StridedView::Dense(given)).offset = operation.inputs[0].view.offset;
  Operand middle = operation.inputs[0] = lowering.program.Add(image.dtype, padded);
  for (const StridedView& border : gpu::CutBorders(middle.view, pads))
    LowerFill(lowering, {middle.array, middle.dtype, border}, 0);
  LowerMap(lowering, {Kind::kMap, {image}, {middle}});
  return operation;
}

// cuDNN's filters have the output channel first.
StridedView Transposed(const StridedView& filter) {
  const int64_t outputs = filter.dims.back();
  return {filter.offset, {outputs, filter.count() / outputs}, {1, outputs}};
}

}  // namespace

bool LowerToDnn(Lowering& lowering, const Operation& given) {
  const std::optional<Operation> even =
      given.kind == Kind::kMatMul ? std::nullopt : WithEvenPadding(lowering, given);
  if (!even) return false;
  const Operation& operation = *even;
  const bool forward = operation.kind == Kind::kConv;
  const Operand& filter = forward ? operation.inputs[1] : operation.outputs[0];
  const Geometry geometry(operation.window, filter.view.dims);

  const auto lower = [&](const LibraryProduct& product) {
    return product.Lower(lowering, fmt::format("convolution {} {}", forward, geometry.ToString()),
                         [&] {
                           return Graph(geometry, product, forward)
                               .Candidates(lowering.context, lowering.Rounds(filter.dtype));
                         });
  };
  if (forward) {
    return std::ranges::any_of(std::array{true, false}, [&](bool fused) {
      LibraryProduct product(operation, true, fused);
      product.packing = Transposed(filter.view);
      return lower(product);
    });
  }
  LibraryProduct product(operation, false, false);
  const Operand target = {filter.array, filter.dtype, Transposed(filter.view)};
  product.out = lowering.program.Add(filter.dtype, target.view.dims);
  if (!lower(product)) return false;
  LowerMap(lowering, {Kind::kMap, {product.out}, {target}});
  return true;
}

}  // namespace runnel::cuda

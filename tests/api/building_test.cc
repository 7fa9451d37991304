#include "expectations.h"
#include "runnel/client_session.h"
#include "runnel/graph_runner.h"
#include "runnel/message_io.h"
#include "runnel/ops.h"

namespace runnel {
namespace {

TEST(Tensor, IsJoinedAndCutByRows) {
  const Tensor top = Of({{1, 2}});
  const Tensor rest = Of({{3, 4}, {5, 6}});
  Tensor whole;
  ASSERT_OK(tensor::Concat(TensorVector{top, rest}, &whole));
  EXPECT_EQ(whole.matrix<int32_t>()(2, 0), 5);
  EXPECT_EQ(whole.SubSlice(1), Of({3, 4}));
  EXPECT_TRUE(whole.Slice(1, 3).SharesBufferWith(whole));
  TensorVector parts;
  ASSERT_OK(tensor::Split(whole, {1, 2}, &parts));
  EXPECT_EQ(parts, (TensorVector{top, rest}));
  EXPECT_EQ(tensor::Split(whole, {1, 1}, &parts).code(), Code::kInvalidArgument);
  EXPECT_EQ(tensor::Split(whole, {4, -1}, &parts).code(), Code::kInvalidArgument);
  EXPECT_EQ(tensor::Concat(TensorVector{top, Of({{1.F, 2.F}})}, &whole).code(),
            Code::kInvalidArgument);
  ASSERT_OK(tensor::Concat(TensorVector{Of({"a"}), Of({"b", "c"})}, &whole));
  EXPECT_EQ(whole.vec<tstring>()(2).view(), "c");
  EXPECT_THROW(top.flat<double>(), std::exception);
  EXPECT_THROW(top.vec<int32_t>(), std::exception);
}

TEST(Shape, IsUnknownOnlyIfPartial) {
  EXPECT_EQ(TensorShape().num_elements(), 1);
  EXPECT_TRUE(PartialTensorShape().unknown_rank());
  EXPECT_TRUE(PartialTensorShape({-1, 2}).IsCompatibleWith({5, 2}));
  EXPECT_FALSE(PartialTensorShape({-1, 2}).IsFullyDefined());
}

// Through each of the three ways to set an attribute, and then through bytes.
template <class T>
void ExpectRoundTrip(const T& value) {
  std::vector<NodeDef> defs(2);
  AddNodeAttr("_a", value, defs.data());
  ASSERT_OK(NodeDefBuilder("n", "NoOp").Attr("_a", value).Finalize(&defs[1]));
  GraphDefBuilder builder;
  defs.push_back(ops::SourceOp("NoOp", builder.opts().WithAttr("_a", value))->def);
  for (const NodeDef& def : defs) {
    NodeDef copy;
    ASSERT_OK(ParseFromString(SerializeAsString(def), &copy));
    T read = {};
    ASSERT_OK(GetNodeAttr(copy, "_a", &read));
    EXPECT_EQ(read, value);
    NameAttrList other;
    EXPECT_EQ(GetNodeAttr(copy, "_a", &other).code(), Code::kInvalidArgument);
    EXPECT_EQ(GetNodeAttr(copy, "_b", &read).code(), Code::kNotFound);
  }
}

TEST(Attrs, OfEveryKindAreReadBack) {
  const auto each = [](const auto&... values) {
    (ExpectRoundTrip(values), ...);
    (ExpectRoundTrip(std::vector{values, values}), ...);
  };
  each(std::string("a\0b", 3), 7, int64_t{1} << 40, 0.5F, true, DT_BOOL, TensorShape{2, 3},
       PartialTensorShape(), Of({1.F, 2.F}), Of("text"));
  ExpectRoundTrip(std::vector<Tensor>());

  NodeDef def;
  AddNodeAttr("f", {NameAttrList{.name = "g"}}, &def);
  AddNodeAttr("wide", int64_t{1} << 40, &def);
  std::vector<NameAttrList> functions;
  ASSERT_OK(GetNodeAttr(def, "f", &functions));
  EXPECT_EQ(functions.at(0).name, "g");
  int32_t narrow = 0;
  EXPECT_EQ(GetNodeAttr(def, "wide", &narrow).code(), Code::kInvalidArgument);
}

TEST(NodeDefBuilder, InfersAndChecks) {
  NodeDef def;
  ASSERT_OK(NodeDefBuilder("sum", "AddN")
                .Input({{"a", 0, DT_FLOAT}, {"b", 1, DT_FLOAT}})
                .ControlInput("c")
                .Finalize(&def));
  EXPECT_EQ(def.input, (std::vector<std::string>{"a", "b:1", "^c"}));
  EXPECT_EQ(AttrSlice(def).Find("N")->i, 2);
  EXPECT_EQ(NodeDefBuilder("n", "Sub")
                .Input("a", 0, DT_FLOAT)
                .Input("b", 0, DT_INT32)
                .Finalize(&def)
                .message(),
            "node 'n' (Sub): expected input 1 to be float32, but 'b' is int32");
  EXPECT_EQ(NodeDefBuilder("n", "NoOp").Attr("_a", 1).Attr("_a", 2).Finalize(&def).code(),
            Code::kInvalidArgument);
  EXPECT_EQ(NodeDefBuilder("n", "Matmul").Finalize(&def).message(),
            "node 'n' (Matmul): Runnel does not have the op 'Matmul'; did you mean 'MatMul'?");
}

TEST(GraphDefBuilder, BuildsWhatAGraphRunnerRuns) {
  GraphDefBuilder b;
  const Node* x = ops::SourceOp("Placeholder", b.opts().WithName("x").WithAttr("dtype", DT_FLOAT));
  ops::BinaryOp("Mul", ops::UnaryOp("Neg", x, b.opts()), x,
                b.opts().WithName("y").WithControlInput(x));
  GraphDef def;
  ASSERT_OK(b.ToGraphDef(&def));
  Graph graph;
  ASSERT_OK(ImportGraphDef({.prefix = "in"}, def, &graph));
  TensorVector out;
  ASSERT_OK(GraphRunner().Run(&graph, nullptr, {{"in/x", Tensor(3.F)}}, {"in/y"}, &out));
  EXPECT_EQ(out, TensorVector{Tensor(-9.F)});

  EXPECT_EQ(ops::UnaryOp("Neg", nullptr, b.opts()), nullptr);
  EXPECT_EQ(b.ToGraphDef(&def).code(), Code::kInvalidArgument);
}

TEST(Scope, NamesNodesAndKeepsTheFirstFault) {
  const Scope root = Scope::NewRootScope();
  const Scope layer = root.NewSubScope("layer").WithDevice("/cpu:0");
  const ops::Variable w(layer, {2}, DT_FLOAT, ops::Variable::Container("c").SharedName("w"));
  EXPECT_EQ(w.node()->name(), "layer/Variable");
  EXPECT_EQ(w.operation.node()->attr("container").s, "c");
  EXPECT_EQ(w.ref.node()->requested_device(), "/cpu:0");
  EXPECT_EQ(ops::Neg(layer, w).node()->name(), "layer/Neg");
  EXPECT_EQ(ops::Neg(layer, w).node()->name(), "layer/Neg_1");
  EXPECT_EQ(ops::Neg(root.NewSubScope("layer"), 1).node()->name(), "layer_1/Neg");
  EXPECT_EQ(root.ShapeOf(ops::Stack(root, {w, w, w}, ops::Stack::Axis(1))), (TensorShape{2, 3}));

  const ops::Split halves(root, 0, ops::Const<double>(root, {1, 2}), 2);
  TensorVector out;
  ASSERT_OK(ClientSession(root).Run({halves[1], ops::Const(root, "a", {2})}, &out));
  EXPECT_EQ(out, (TensorVector{Of({2.0}), Of({"a", "a"})}));

  const ops::Placeholder x(root, DT_FLOAT);
  const ops::MatMul y(root, x, {{1.F, 2.F}, {3.F, 4.F}});
  ASSERT_OK(ClientSession(root).Run({{x, {{1.F, 1.F}}}}, {y}, &out));
  EXPECT_EQ(out, TensorVector{Of({{4.F, 6.F}})});
  bool transposed = true;
  ASSERT_OK(GetNodeAttr(y.node()->attrs(), "transpose_a", &transposed));
  EXPECT_FALSE(transposed);

  const ops::Add bad(root.WithOpName("bad"), w, {1.F, 2.F, 3.F});
  const ops::Neg after(root, bad);
  EXPECT_EQ(after.node(), nullptr);
  EXPECT_TRUE(ClientSession(root).Run({after}, &out).message().starts_with("node 'bad' (Add)"));

  const Scope ragged = Scope::NewRootScope();
  ops::Const(ragged, {{1, 2}, {3}});
  EXPECT_EQ(ragged.status().code(), Code::kInvalidArgument);
}

}  // namespace
}  // namespace runnel

#include "format/codec.h"

#include <gtest/gtest.h>

#include <cmath>

namespace runnel {
namespace {

using namespace std::string_literals;

GraphDef FromText(std::string_view text) {
  return DecodeText<GraphDef>(text, Code::kDataLoss, "text");
}

std::string ErrorIn(std::string_view text) {
  try {
    FromText(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(TextForm, ReadsEverySpelling) {
  const GraphDef graph = FromText(R"(
    node: < name: 'a' "b\x41\101\n\u00e9";  # A comment.
      experimental_type { type_id: TFT_PRODUCT args { s: "}" } }
      attr: [{key: "k", value {list {i: [-1, 0x10, 010] f: -inf f: 1.5e2f b: [t, False] type: DT_HALF_REF}}}]
    >)");
  ASSERT_EQ(graph.node.size(), 1);
  EXPECT_EQ(graph.node[0].name, "abAA\n\xc3\xa9");
  const AttrValue::List& list = *graph.node[0].attr.at(0).value.list;
  EXPECT_EQ(list.i, Ints({-1, 16, 8}));
  EXPECT_EQ(list.f, std::vector({-INFINITY, 150.0F}));
  EXPECT_EQ(list.b, std::vector({true, false}));
  EXPECT_EQ(list.type, std::vector{AddRef(DType::kHalf)});
}

TEST(TextForm, NamesTheLineOfAFault) {
  EXPECT_EQ(ErrorIn("node {\n name: \"a\n}"), "text, line 2: a string has no closing quote");
  EXPECT_EQ(ErrorIn("node {"), "text, line 1: the text ends too soon");
  EXPECT_EQ(ErrorIn("versions { producer: 5000000000 }"),
            "text, line 1: 5000000000 is out of range");
}

TEST(WireForm, KeepsUnknownFields) {
  const std::string bytes = "\x0a\x06\x0a\x01x\xf8\x07\x05\xf2\x07\x02hi"s;
  EXPECT_EQ(Encode(Decode<GraphDef>(bytes, Code::kDataLoss, "bytes")), bytes);
}

TEST(TensorProto, RepeatsTheLastValue) {
  const GraphDef graph = FromText(R"(node {attr {value {tensor {
      dtype: DT_INT32 tensor_shape {dim {size: 4}} int_val: [7, 8]}}}})");
  EXPECT_EQ(ToTensor(*graph.node[0].attr[0].value.tensor).ToInts(), Ints({7, 8, 8, 8}));
}

}  // namespace
}  // namespace runnel

import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.util.List;
import org.junit.jupiter.api.Test;
import runnel.*;

class BuilderTest {
  private static Tensor value(Graph graph, String name) {
    TensorVector outputs = new TensorVector();
    new GraphRunner()
        .Run(graph, null, new StringTensorPairVector(), new StringVector(name), outputs);
    return outputs.get(0);
  }

  @Test
  void attributesOfEveryKind() {
    NodeDef def = new NodeDef();
    AddNodeAttr("s", "a\0é", def);
    AddNodeAttr("s", "left as it is", def);
    AddNodeAttr("bytes", new byte[] {-1}, def);
    AddNodeAttr("i", Long.MIN_VALUE, def);
    AddNodeAttr("f", 0.5f, def);
    AddNodeAttr("b", true, def);
    AddNodeAttr("type", DT_HALF, def);
    AddNodeAttr("shape", new PartialTensorShape(-1, 2), def);
    AddNodeAttr("tensor", Tensor.of(new int[] {1, 2}), def);
    AddNodeAttr("func", new NameAttrList().name("f"), def);
    AddNodeAttr("ints", new int[] {1, 2}, def);
    AddNodeAttr("types", List.of(DT_BOOL, DT_STRING), def);
    AddNodeAttr("none", new String[0], def);

    NodeDef read = new NodeDef();
    read.ParseFromString(def.SerializeAsString());
    assertEquals("a\0é", GetNodeAttr(read, "s").s());
    assertArrayEquals(new byte[] {-1}, GetNodeAttr(read, "bytes").bytes());
    assertEquals(Long.MIN_VALUE, GetNodeAttr(read, "i").i());
    assertEquals(0.5f, GetNodeAttr(read, "f").f());
    assertTrue(GetNodeAttr(new AttrSlice(read), "b").b());
    assertSame(DT_HALF, GetNodeAttr(read, "type").type());
    assertEquals(new PartialTensorShape(-1, 2), GetNodeAttr(read, "shape").shape());
    assertEquals(Tensor.of(new int[] {1, 2}), GetNodeAttr(read, "tensor").tensor());
    assertEquals("f", read.attr().get("func").func().name());
    assertEquals(2, GetNodeAttr(read, "ints").list().get(1).i());
    assertSame(DT_STRING, GetNodeAttr(read, "types").list().get(1).type());
    assertEquals(List.of(), GetNodeAttr(read, "none").list());

    Checks.assertFails(Code.NOT_FOUND, "absent", () -> GetNodeAttr(read, "absent"));
    Checks.assertFails(Code.INVALID_ARGUMENT, "an int", () -> GetNodeAttr(read, "f").i());
    Checks.assertRefused(IllegalArgumentException.class, "Character", () -> AttrValue.of('c'));
    Checks.assertRefused(
        IllegalArgumentException.class, "lists", () -> AttrValue.of(new int[1][1]));
    Checks.assertRefused(
        IllegalArgumentException.class, "kind", () -> AttrValue.of(List.of(1, "a")));
  }

  @Test
  void nodeDefBuilder() {
    NodeDefBuilder.NodeOut a = new NodeDefBuilder.NodeOut().node("a").index(1).data_type(DT_FLOAT);
    NodeDef def = new NodeDef();
    new NodeDefBuilder("stack", "Pack")
        .Input(new NodeOutVector(a, a))
            .ControlInput("c")
            .Device("/cpu:0")
            .Attr("axis", 1)
            .Finalize(def);
    assertEquals(List.of("a:1", "a:1", "^c"), def.input().toList());
    assertEquals(List.of("N", "T", "axis"), def.attr().keys());
    assertEquals(2, GetNodeAttr(def, "N").i());
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "axis",
        () -> new NodeDefBuilder("stack", "Pack").Attr("axis", 1).Attr("axis", 2).Finalize(def));
  }

  @Test
  void nodeBuilder() {
    Graph graph = new Graph();
    Node two =
        new NodeBuilder("two", "Const")
            .Attr("value", Tensor.of(2)).Attr("dtype", DT_INT32).Finalize(graph);
    Node square =
        new NodeBuilder("square", "Mul").Input(two).Input(new Output(two)).Finalize(graph);
    new NodeBuilder("sum", "AddN")
        .Input(new OutputVector(new Output(two), new Output(square))).Finalize(graph);
    assertEquals(Tensor.of(6), value(graph, "sum"));
    assertEquals(square, graph.FindNode("square"));
    assertNull(graph.FindNode("absent"));
    Checks.assertFails(
        Code.INVALID_ARGUMENT, "Nonsense", () -> new NodeBuilder("n", "Nonsense").Finalize(graph));

    square.def().name("a copy");
    assertEquals("square", square.name());
  }

  @Test
  void graphDefBuilder() {
    GraphDefBuilder builder = new GraphDefBuilder();
    Node three =
        SourceOp(
            "Const", builder.opts().WithAttr("value", Tensor.of(3f)).WithAttr("dtype", DT_FLOAT));
    BinaryOp("Mul", three, UnaryOp("Neg", three, builder.opts()), builder.opts().WithName("y"));
    GraphDef def = new GraphDef();
    builder.ToGraphDef(def);

    Graph graph = new Graph();
    ImportGraphDefResults results = new ImportGraphDefResults();
    ImportGraphDef(
        new ImportGraphDefOptions().prefix("p").add_return_tensor("y", 0), def, graph, results);
    assertEquals(Tensor.of(-9f), value(graph, results.return_tensors().get(0).name()));

    UnaryOp("Neg", SourceOp("Nonsense", builder.opts()), builder.opts());
    Checks.assertFails(Code.INVALID_ARGUMENT, "Nonsense", () -> builder.ToGraphDef(def));
  }
}

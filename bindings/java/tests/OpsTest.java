import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import runnel.*;
import runnel.ops.*;

class OpsTest {
  private final Scope root = Scope.NewRootScope();
  private final ClientSession session = new ClientSession(root);

  private Tensor value(Output output) {
    TensorVector outputs = new TensorVector();
    session.Run(new OutputVector(output), outputs);
    return outputs.get(0);
  }

  private void run(Operation target) {
    session.Run(
        new ClientSession.FeedType(), new OutputVector(), new OperationVector(target), null);
  }

  @Test
  void variable() {
    try (PartialTensorShape shape = new PartialTensorShape(2);
        Variable.Attrs attrs = Variable.Container("c").SharedName("w");
        Variable variable = new Variable(root.WithOpName("v"), shape, DT_FLOAT, attrs)) {
      Node node = variable.node();
      assertEquals(
          List.of("v", "VariableV2", "c", "w"),
          List.of(
              node.name(),
              node.type_string(),
              node.attr("container").s(),
              node.attr("shared_name").s()));
      assertEquals(shape, node.attr("shape").shape());
      assertEquals(node, variable.operation().node());
      assertEquals(node, variable.asInput().node());
      assertEquals(variable.ref(), variable.asOutput());
      assertSame(AddRef(DT_FLOAT), variable.ref().type());

      Checks.assertFails(Code.FAILED_PRECONDITION, "v", () -> value(variable));
      value(new Assign(root, variable.asInput(), Tensor.of(new float[] {1, 2})));
      assertEquals(Tensor.of(new float[] {1, 2}), value(variable));
    }
    Node plain = new Variable(root, new PartialTensorShape(), DT_INT32).node();
    assertEquals(List.of("Variable", ""), List.of(plain.name(), plain.attr("container").s()));
  }

  @Test
  void settingAnAttributeLeavesTheOthersAsTheyWere() {
    Variable.Attrs first = new Variable.Attrs().Container("a");
    assertEquals("b", first.Container("b").Find("container").s());
    assertEquals("a", first.Find("container").s());
    assertNull(first.Find("shared_name"));
  }

  @Test
  void listsAliasesAndSeveralOutputs() {
    Output row = Const(root, new int[] {3, 1});
    Stack stack = new Stack(root, new InputList(row, new Negate(root, row), Tensor.of(new int[2])));
    assertEquals(Tensor.of(new int[][] {{3, 1}, {-3, -1}, {0, 0}}), value(stack));
    Unstack columns = new Unstack(root, stack, 2, Unstack.Axis(1));
    assertEquals(
        Tensor.of(new int[] {4, -4, 0}), value(new AddN(root, new InputList(columns.output()))));
    TopK top = new TopK(root, row, Tensor.of(1));
    assertEquals(Tensor.of(new int[] {3}), value(top.values()));
    assertEquals(Tensor.of(new int[] {0}), value(top.indices()));
    assertEquals(
        Tensor.of(new int[] {4}),
        value(new ReduceSum(root, row, Tensor.of(0), ReduceSum.KeepDims(true))));
    assertEquals(Tensor.of(new long[][] {{0}, {1}}), value(new Where(root, row).index_()));
    Output image = Const(root, Tensor.of(new float[] {1, 2, 3, 4}, 1, 2, 2, 1));
    int[] window = {1, 2, 2, 1};
    assertArrayEquals(
        new float[] {4}, value(new MaxPool(root, image, window, window, "VALID")).toFloatArray());
  }

  @Test
  void everyOpHasAClass() throws Exception {
    List<String> ops = Files.readAllLines(Path.of("ops.txt"));
    assertTrue(ops.size() > 600);
    for (String op : ops) {
      if (!op.equals("Const"))
        assertEquals(2, Class.forName("runnel.ops." + op).getConstructors().length);
    }
  }

  @Test
  void theJarCarriesWhatRegularExpressionsNeed() {
    assertEquals(
        Tensor.of("a_\0é"), value(new StaticRegexReplace(root, Tensor.of("a12\0é"), "\\d+", "_")));
  }

  @Test
  void scopes() {
    Output first = Const(root, 1f);
    Scope scope = root.NewSubScope("layer").WithDevice("/cpu:0").WithControlDependencies(first);
    Operation added = scope.AddOp("Cast", new AttrSlice().With("DstT", DT_INT32), first);
    assertEquals("layer/Cast", added.node().name());
    assertEquals(List.of("Const", "^Const"), added.node().def().input().toList());
    assertEquals("/cpu:0", added.node().requested_device());
    assertEquals(Tensor.of(1), value(added.output(0)));
    assertEquals(new TensorShape(), root.ShapeOf(first));
  }

  @Test
  void aFaultIsThrownWhereItIsMadeAndStaysInTheScope() {
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "größe",
        () ->
            new MatMul(
                root.WithOpName("größe"), Tensor.of(new float[2][3]), Tensor.of(new float[2][3])));
    assertFalse(root.ok());
    Checks.assertFails(
        Code.INVALID_ARGUMENT, root.status().message(), root.status()::throwIfFailed);
    assertThrows(StatusException.class, () -> FindOutput(Scope.NewRootScope(), "absent"));
  }

  @Test
  void anOutputOfAnotherGraphIsRefused() {
    Output foreign = Const(Scope.NewRootScope(), 1f);
    assertThrows(StatusException.class, () -> value(foreign));
    assertThrows(StatusException.class, () -> new Neg(root, foreign));
  }

  @Test
  void trainAndSave(@TempDir Path folder) {
    Placeholder x = new Placeholder(root.WithOpName("x"), DT_FLOAT);
    ResourceVariable w = new ResourceVariable(root.WithOpName("w"), Tensor.of(0f));
    Output loss = new SquaredDifference(root, w.Read(root), Tensor.of(3f));
    Optimizer.Step step =
        new SGD(Tensor.of(0.25f)).Minimize(root, loss, new OutputVector(w.handle()));
    Output y = new Mul(root, x, w.Read(root));
    run(GlobalVariablesInitializer(root));
    run(step.update());
    run(step.update());

    ModelContents contents = new ModelContents();
    ModelContents.Signature signature = new ModelContents.Signature();
    signature.inputs().put("x", x.name());
    signature.outputs().put("y", y.name());
    contents.signatures().put(kDefaultServingSignatureDefKey(), signature);
    SaveModel(session.session(), contents, folder.toString());
    assertEquals(
        Tensor.of(4.5f),
        new SavedModel(folder.toString()).run(Map.of("x", Tensor.of(2f))).get("y"));
  }
}

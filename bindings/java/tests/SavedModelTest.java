import static org.junit.jupiter.api.Assertions.*;
import static runnel.Runnel.*;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import runnel.*;

/** TensorFlow has saved the model; see tests/test_java.py. */
class SavedModelTest {
  private final SavedModel model = new SavedModel("model");

  private static Map<String, Tensor> inputs(float x) {
    return Map.of("x", Tensor.of(new float[][] {{x, 0, 1}}), "n", Tensor.of(4));
  }

  @Test
  void byInputNames() {
    SavedModel.Outputs outputs = model.run(inputs(3));
    assertEquals(
        Map.of("scaled", Tensor.of(new float[][] {{6, 0, 2}}), "next", Tensor.of(5)), outputs);
    outputs.close();
    Checks.assertClosed(() -> outputs.get("next").dtype());
  }

  @Test
  void stringsAndEmptyTensors() {
    var outputs = model.run("words", Map.of("text", Tensor.of(new String[] {"a\0b", "😀", ""})));
    assertArrayEquals(new String[] {"A\0B", "😀", ""}, outputs.get("upper").toStringArray());
    assertArrayEquals(new int[] {3, 4, 0}, outputs.get("length").toIntArray());
    assertEquals(
        0, model.run("words", Map.of("text", Tensor.of(new String[0]))).get("upper").NumElements());
  }

  @Test
  void errorsNameTheCause() {
    Checks.assertFails(Code.NOT_FOUND, "absent", () -> new SavedModel("absent"));
    Checks.assertFails(Code.NOT_FOUND, "serve", () -> new SavedModel("model", "train"));
    Checks.assertFails(Code.NOT_FOUND, "words", () -> model.run("absent", inputs(1)));
    Checks.assertFails(
        Code.INVALID_ARGUMENT, "takes [n, x], not [y]", () -> model.run(Map.of("y", Tensor.of(1))));
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "float64",
        () -> model.run(Map.of("x", Tensor.of(new double[1][3]), "n", Tensor.of(1))));
    Checks.assertFails(
        Code.UNIMPLEMENTED,
        "sparse",
        () -> model.run("sparse", Map.of("x", Tensor.of(new float[2]))));
  }

  @Test
  void manyThreads() {
    IntStream.range(0, 2000)
        .parallel()
        .forEach(i -> assertEquals(2 * i, model.run(inputs(i)).get("scaled").toFloatArray()[0]));
  }

  @Test
  void bundle() {
    SavedModelBundle bundle = new SavedModelBundle();
    assertNull(bundle.GetSession());
    Runnable load =
        () ->
            LoadSavedModel(
                new SessionOptions(),
                new RunOptions(),
                "model",
                new StringVector(kSavedModelTagServe()),
                bundle);
    load.run();
    assertEquals(List.of("serving_default", "sparse", "words"), bundle.GetSignatures().keys());
    TensorInfo x = bundle.GetSignatures().get("serving_default").inputs().get("x");
    assertEquals(new PartialTensorShape(-1, 3), x.tensor_shape());
    assertSame(DataType.DT_FLOAT, x.dtype());
    Checks.assertFails(Code.FAILED_PRECONDITION, "already", load::run);
  }
}

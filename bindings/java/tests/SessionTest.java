import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.util.List;
import org.junit.jupiter.api.Test;
import runnel.*;
import runnel.ops.*;

class SessionTest {
  private static final StringVector NONE = new StringVector();

  private final Scope root = Scope.NewRootScope();
  private final Session session = NewSession(new SessionOptions());
  private final TensorVector outputs = new TensorVector();

  SessionTest() {
    Output square =
        new Square(root.WithOpName("square"), new Placeholder(root.WithOpName("a"), DT_FLOAT));
    new Add(root.WithOpName("sum"), square, new Placeholder(root.WithOpName("b"), DT_FLOAT));
    GraphDef def = new GraphDef();
    root.ToGraphDef(def);
    session.Create(def);
  }

  private static StringTensorPairVector feed(String name, float value) {
    return new StringTensorPairVector().push_back(name, Tensor.of(value));
  }

  @Test
  void run() {
    session.Run(
        feed("a", 3).push_back("b", Tensor.of(1f)),
        new StringVector("sum", "square:0"),
        NONE,
        outputs);
    assertEquals(List.of(Tensor.of(10f), Tensor.of(9f)), outputs.toList());
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "'b'",
        () -> session.Run(feed("a", 3), new StringVector("sum"), NONE, outputs));
  }

  @Test
  void aMessageKeepsItsCharacters() {
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "😀é",
        () -> session.Run(feed("a", 3), new StringVector("😀é"), NONE, outputs));
    Checks.assertFails(Code.NOT_FOUND, "'a\\0b'", () -> new StringMap().get("a\0b"));
  }

  @Test
  void trace() {
    RunMetadata metadata = new RunMetadata();
    session.Run(
        new RunOptions().trace_level(RunOptions.FULL_TRACE),
        feed("a", 3),
        new StringVector("square"),
        NONE,
        outputs,
        metadata);
    assertEquals(
        "square", metadata.step_stats().dev_stats().get(0).node_stats().get(0).node_name());
  }

  @Test
  void partialRun() {
    String handle =
        session.PRunSetup(new StringVector("a", "b"), new StringVector("square", "sum"), NONE);
    session.PRun(handle, feed("a", 4), new StringVector("square"), outputs);
    assertEquals(Tensor.of(16f), outputs.get(0));
    session.PRun(handle, feed("b", 1), new StringVector("sum"), outputs);
    assertEquals(Tensor.of(17f), outputs.get(0));
    assertThrows(StatusException.class, () -> session.PRun(handle, feed("b", 1), NONE, outputs));
  }

  @Test
  void callable() {
    long handle =
        session.MakeCallable(
            new CallableOptions().feed(new StringVector("a")).fetch(new StringVector("square")));
    session.RunCallable(handle, new TensorVector(Tensor.of(5f)), outputs, null);
    assertEquals(Tensor.of(25f), outputs.get(0));
    session.ReleaseCallable(handle);
    Checks.assertFails(
        Code.INVALID_ARGUMENT,
        "released",
        () -> session.RunCallable(handle, outputs, outputs, null));
  }

  @Test
  void graphRunner() {
    new GraphRunner()
        .Run(root.graph(), session.functions(), feed("a", 6), new StringVector("square"), outputs);
    assertEquals(Tensor.of(36f), outputs.get(0));
  }

  @Test
  void optionsAndDevices() {
    SessionOptions options = new SessionOptions();
    options.config().intra_op_parallelism_threads(1).device_count().put("CPU", 2);
    DeviceAttributesVector devices = new DeviceAttributesVector();
    new Session(options).ListDevices(devices);
    assertEquals("/job:localhost/replica:0/task:0/device:CPU:1", devices.get(1).name());
    assertThrows(StatusException.class, () -> new Session(options.target("nonsense")));
  }

  @Test
  void closeOfTheCppApiCancels() {
    session.Close();
    Checks.assertFails(
        Code.CANCELLED,
        "closed",
        () -> session.Run(feed("a", 3), new StringVector("square"), NONE, outputs));
  }
}

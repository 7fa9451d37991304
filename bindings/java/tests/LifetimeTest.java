import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.lang.ref.WeakReference;
import java.nio.FloatBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;
import runnel.*;
import runnel.ops.*;

class LifetimeTest {
  private static final int MANY = 100_000;

  /** How many megabytes the process grows by over MANY turns, once it has warmed up. */
  private static long growth(IntConsumer turn) {
    for (int i = 0; i < MANY / 5; ++i) turn.accept(i);
    long start = Checks.residentMegabytes();
    long most = start;
    for (int i = 0; i < MANY; ++i) {
      turn.accept(i);
      if (i % 1000 == 0) most = Math.max(most, Checks.residentMegabytes());
    }
    return most - start;
  }

  @Test
  void aClosedObjectNamesItself() {
    Tensor tensor = Tensor.of(1f);
    tensor.close();
    tensor.close();
    assertTrue(tensor.isClosed());
    assertEquals("a closed Tensor", tensor.toString());
    Checks.assertRefused(
        IllegalStateException.class,
        "the Tensor 'value' has been closed",
        () -> new TensorVector(tensor));
    Checks.assertRefused(
        NullPointerException.class, "value", () -> new TensorVector().push_back(null));
  }

  @Test
  void aViewIsClosedWithItsParent() {
    SessionOptions options = new SessionOptions();
    IntegerMap counts = options.config().device_count();
    options.close();
    Checks.assertClosed(counts::keys);

    SavedModel model = new SavedModel("model");
    Graph graph = model.bundle().GetSession().graph();
    model.close();
    Checks.assertClosed(graph::num_nodes);
    Checks.assertClosed(() -> model.run(Map.of()));
  }

  @Test
  void closingAViewLeavesItsParent() {
    SessionOptions options = new SessionOptions();
    options.config().intra_op_parallelism_threads(3).close();
    assertEquals(3, options.config().intra_op_parallelism_threads());
  }

  @Test
  void aViewKeepsItsParentFromBeingCollected() throws Exception {
    Session session = new SavedModel("model").bundle().GetSession();
    StringVector feeds = new CallableOptions().feed().push_back("x");
    Checks.collect();
    assertNotNull(session.graph().FindNode("serving_default_x"));
    assertEquals("x", feeds.get(0));
  }

  @Test
  void aBufferOutlivesItsTensor() throws Exception {
    // So large that freeing it would unmap it.
    Tensor closed = new Tensor(DT_FLOAT, new TensorShape(1 << 24));
    FloatBuffer slice = closed.<FloatBuffer>createBuffer().put(5, 7).slice(5, 1);
    closed.close();
    FloatBuffer ofDropped = Tensor.of(new float[] {8}).createBuffer();
    Checks.collect();
    new Tensor(DT_FLOAT, new TensorShape(1 << 24)).close();
    assertEquals(7, slice.get(0));
    assertEquals(8, ofDropped.get(0));
  }

  @Test
  void whatPointsIntoAGraphKeepsIt() throws Exception {
    OutputVector outputs = new OutputVector();
    Node node;
    try (Graph graph = new Graph();
        Scope root = Scope.NewRootScope(graph);
        Output constant = Const(root, 1f)) {
      outputs.push_back(constant);
    }
    try (Graph graph = new Graph();
        NodeBuilder builder = new NodeBuilder("nothing", "NoOp")) {
      node = builder.Finalize(graph);
    }
    Checks.collect();
    assertEquals(Tensor.of(1f), outputs.get(0).node().attr("value").tensor());
    assertEquals("nothing", node.name());
  }

  @Test
  void closingDuringACallOnAnotherThread() throws Exception {
    for (int i = 0; i < 20; ++i) {
      SavedModel model = new SavedModel("examples/digits/model");
      Tensor images = Tensor.of(new float[64][16][16]);
      CountDownLatch running = new CountDownLatch(1);
      CompletableFuture<Void> caller =
          CompletableFuture.runAsync(
              () -> {
                for (; ; running.countDown()) model.run(Map.of("image", images)).close();
              });
      caller.whenComplete((none, failure) -> running.countDown());
      running.await();
      model.close();
      images.close();
      assertInstanceOf(
          IllegalStateException.class,
          assertThrows(ExecutionException.class, caller::get).getCause());
    }
  }

  @Test
  void closedObjectsLeaveMemoryFlat() {
    SavedModel model = new SavedModel("model");
    float[] values = new float[3000];
    long grown =
        growth(
            i -> {
              try (Tensor x = Tensor.of(values, 1000, 3);
                  Tensor n = Tensor.of(i);
                  var outputs = model.run(Map.of("x", x, "n", n));
                  Scope root = Scope.NewRootScope();
                  Output y = new Neg(root, x)) {
                assertEquals(i + 1, outputs.get("next").toIntArray()[0]);
                assertSame(DT_FLOAT, y.type());
              }
            });
    assertTrue(grown < 32, grown + " MB");
  }

  /** Unfreed, these would take 6 GB. */
  @Test
  void droppedObjectsLeaveMemoryFlat() {
    TensorShape shape = new TensorShape(16_000);
    long grown = growth(i -> new Tensor(DT_FLOAT, shape).createBuffer());
    assertTrue(grown < 400, grown + " MB");
  }

  @Test
  void droppedGraphsAndSessionsLeaveMemoryFlat() {
    Tensor value = Tensor.of(new float[4000]);
    long grown =
        growth(
            i -> {
              Scope root = Scope.NewRootScope();
              new ClientSession(root).Run(new OutputVector(Const(root, value)), new TensorVector());
            });

    assertTrue(grown < 200, grown + " MB");
  }

  @Test
  void closingLargeTensorsSparesTheCollector() {
    Runnable turn =
        () -> {
          try (TensorShape shape = new TensorShape(300 << 20);
              Tensor large = new Tensor(DT_INT8, shape)) {
            large.Slice(0, 1).close();
          }
        };
    turn.run();
    System.gc(); // So that the heap does not fill by itself.
    WeakReference<Object> canary = new WeakReference<>(new Object());
    turn.run();
    assertNotNull(canary.get());
  }

  @Test
  void replacingAPointerFreesWhatItPointedTo() {
    FunctionLibraryRuntime.Options options = new FunctionLibraryRuntime.Options();
    int[] ended = {0};
    for (int i = 0; i < 3; ++i) {
      try (LocalRendezvous rendezvous = new LocalRendezvous()) {
        rendezvous.RecvAsync(
            FunctionTest.key("a"), new Rendezvous.Args(), (status, value, dead) -> ++ended[0]);
        options.rendezvous(rendezvous);
      }
      assertEquals(i, ended[0]);
    }
  }
}

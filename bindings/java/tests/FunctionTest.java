import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import runnel.*;

class FunctionTest {
  static final String CPU = "/job:localhost/replica:0/task:0/device:CPU:0";

  private final ProcessFunctionLibraryRuntime runtime =
      new ProcessFunctionLibraryRuntime(library());
  private final FunctionLibraryRuntime.Options options = new FunctionLibraryRuntime.Options();
  private final LocalRendezvous rendezvous = new LocalRendezvous();
  private final Rendezvous.Args args = new Rendezvous.Args();
  private final TensorVector results = new TensorVector();
  private final CompletableFuture<Status> done = new CompletableFuture<>();

  /** Has Twice(x), and Wait(), which gives what is sent as "t". */
  static Graph library() {
    FunctionDef twice = new FunctionDef();
    twice.ParseFromText(
        """
        signature { name: "Twice" input_arg { name: "x" type: DT_FLOAT }
                    output_arg { name: "y" type: DT_FLOAT } }
        node_def { name: "sum" op: "Add" input: ["x", "x"] attr { key: "T" value { type: DT_FLOAT } } }
        ret { key: "y" value: "sum:z:0" }\
        """);
    FunctionDef wait = new FunctionDef();
    wait.ParseFromText(
        """
        signature { name: "Wait" output_arg { name: "y" type: DT_FLOAT } }
        node_def { name: "r" op: "Recv"
                   attr { key: "tensor_type" value { type: DT_FLOAT } }
                   attr { key: "tensor_name" value { s: "t" } }
                   attr { key: "send_device" value { s: "CPU" } }
                   attr { key: "recv_device" value { s: "CPU" } }
                   attr { key: "send_device_incarnation" value { i: 1 } } }
        ret { key: "y" value: "r:tensor:0" }\
        """
            .replace("CPU", CPU));
    Graph graph = new Graph();
    graph.AddFunctions(new FunctionDefLibrary().add_function(twice).add_function(wait));
    return graph;
  }

  static Rendezvous.ParsedKey key(String name) {
    Rendezvous.ParsedKey key = new Rendezvous.ParsedKey();
    Rendezvous.ParseKey(Rendezvous.CreateKey(CPU, 1, CPU, name), key);
    return key;
  }

  @Test
  void instantiateAndRun() {
    FunctionLibraryRuntime onCpu = runtime.GetFLR(CPU);
    long handle = onCpu.Instantiate("Twice", new AttrSlice());
    onCpu.RunSync(options, handle, new TensorVector(Tensor.of(2f)), results);
    assertEquals(Tensor.of(4f), results.get(0));
    onCpu.ReleaseHandle(handle);
    assertThrows(StatusException.class, () -> onCpu.RunSync(options, handle, results, results));
    Checks.assertFails(
        Code.NOT_FOUND, "Absent", () -> runtime.Instantiate("Absent", new AttrSlice()));
    assertNull(runtime.GetFLR("/device:CPU:7"));
  }

  @Test
  void callFrame() throws Exception {
    FunctionCallFrame frame =
        new FunctionCallFrame(new DataTypeVector(DT_FLOAT), new DataTypeVector(DT_FLOAT));
    assertThrows(StatusException.class, () -> frame.SetArgs(new TensorVector(Tensor.of(1))));
    frame.SetArgs(new TensorVector(Tensor.of(3f)));
    assertEquals(Tensor.of(3f), frame.GetArg(0));
    runtime.Run(options, runtime.Instantiate("Twice", new AttrSlice()), frame, done::complete);
    done.get(10, SECONDS).throwIfFailed();
    frame.ConsumeRetvals(results, false);
    assertEquals(Tensor.of(6f), results.get(0));
  }

  @Test
  void aRunOutlivesWhatItWasStartedWith() throws Exception {
    runtime.Run(
        options.rendezvous(rendezvous),
        runtime.Instantiate("Wait", new AttrSlice()),
        new TensorVector(),
        results,
        done::complete);
    runtime.close();
    options.close();
    Checks.collect();
    assertFalse(done.isDone());
    rendezvous.Send(key("t"), args, Tensor.of(7f), false);
    rendezvous.close();
    done.get(10, SECONDS).throwIfFailed();
    assertEquals(Tensor.of(7f), results.get(0));
  }

  @Test
  void cancellation() throws Exception {
    CancellationManager parent = new CancellationManager();
    try (CancellationManager child = new CancellationManager(parent)) {
      options.rendezvous(rendezvous).cancellation_manager(child);
    }
    runtime.Run(
        options,
        runtime.Instantiate("Wait", new AttrSlice()),
        new TensorVector(),
        results,
        done::complete);
    options.cancellation_manager(null);
    parent.StartCancel();
    assertEquals(Code.CANCELLED, done.get(10, SECONDS).code());
  }

  @Test
  void sendAndReceive() {
    Tensor value = new Tensor();
    rendezvous.Send(key("a"), args, Tensor.of("first"), false);
    assertFalse(rendezvous.Recv(key("a"), args, value));
    assertEquals(Tensor.of("first"), value);
    Checks.assertFails(
        Code.DEADLINE_EXCEEDED, "'a'", () -> rendezvous.Recv(key("a"), args, value, 1));

    List<Object> seen = new ArrayList<>();
    Rendezvous.DoneCallback note =
        (status, tensor, dead) -> seen.add(dead ? "dead" : status.ok() ? tensor : status.message());
    for (int i = 0; i < 3; ++i) rendezvous.RecvAsync(key("b"), args, note);
    rendezvous.Send(key("b"), args, Tensor.of(1), false);
    rendezvous.Send(key("b"), args, new Tensor(), true);
    rendezvous.StartAbort(new Status(Code.ABORTED, "enough"));
    assertEquals(List.of(Tensor.of(1), "dead", "enough"), seen);
  }

  @Test
  void closingARendezvousEndsItsReceivers() throws Exception {
    rendezvous.RecvAsync(key("a"), args, (status, value, dead) -> done.complete(status));
    rendezvous.close();
    assertEquals(Code.CANCELLED, done.get(10, SECONDS).code());
  }

  @Test
  void whatACallbackThrowsGoesToTheThreadsHandler() throws Exception {
    CompletableFuture<Throwable> caught = new CompletableFuture<>();
    rendezvous.RecvAsync(
        key("a"),
        args,
        (status, value, dead) -> {
          throw new ArithmeticException();
        });
    Thread sender = new Thread(() -> rendezvous.Send(key("a"), args, Tensor.of(1), false));
    sender.setUncaughtExceptionHandler((thread, failure) -> caught.complete(failure));
    sender.start();
    assertInstanceOf(ArithmeticException.class, caught.get(10, SECONDS));
  }

  @Test
  void severalTensorsAtOnce() throws Exception {
    TensorVector sent = new TensorVector(Tensor.of(1), Tensor.of("two"));
    ProcessFunctionLibraryRuntime.ReceiveTensorsAsync(
        CPU, CPU, "x", 1, 2, rendezvous, results, done::complete);
    ProcessFunctionLibraryRuntime.SendTensors(CPU, CPU, "x", 1, sent, rendezvous);
    done.get(10, SECONDS).throwIfFailed();
    assertEquals(sent.toList(), results.toList());
  }

  @Test
  void kernels() throws Exception {
    NodeDef def = new NodeDef();
    new NodeDefBuilder("n", "Neg").Input("x", 0, DT_INT32).Finalize(def);
    KernelAndDevice op = new KernelAndDeviceOp(runtime);
    op.Init(def);
    KernelAndDevice function = new KernelAndDeviceFunc(runtime, rendezvous);
    function.Init(new NodeDef().name("f").op("Twice"));
    runtime.close();
    rendezvous.close();
    Checks.collect();

    op.Run(new TensorVector(Tensor.of(2)), results);
    assertEquals(Tensor.of(-2), results.get(0));
    function.Run(new TensorVector(Tensor.of(2f)), results, new CancellationManager());
    assertEquals(Tensor.of(4f), results.get(0));
    assertEquals(List.of(DT_FLOAT), function.output_dtypes().toList());
    assertEquals(CPU, op.device().name());
  }

  @Test
  void eager() {
    new EagerContext()
        .Execute(
            "Sum",
            new TensorVector(Tensor.of(new int[] {1, 2}), Tensor.of(0)),
            new AttrSlice().With("keep_dims", true),
            results);
    assertEquals(Tensor.of(new int[] {3}), results.get(0));
  }
}

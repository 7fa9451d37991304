import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.*;
import static runnel.Runnel.*;

import java.util.concurrent.CompletableFuture;
import runnel.*;
import runnel.ops.*;

/** A program that tests/test_java.py starts as two ranks. */
final class Ranks {
  private Ranks() {}

  public static void main(String[] arguments) throws Exception {
    World world = new World();
    World.Join(world);
    assertEquals(2, world.size());
    callAndSend(world.rank(), 1 - world.rank());
    shareAVariable(world.rank());
    train(world);
    System.out.println("rank " + world.rank());
  }

  private static void callAndSend(int self, int other) throws Exception {
    FunctionDef check = new FunctionDef();
    check.ParseFromText(
        """
        signature { name: "Check" input_arg { name: "x" type: DT_FLOAT }
                    output_arg { name: "y" type: DT_FLOAT } }
        node_def { name: "c" op: "CheckNumerics" input: "x"
                   attr { key: "T" value { type: DT_FLOAT } }
                   attr { key: "message" value { s: "bad" } } }
        ret { key: "y" value: "c:output:0" }\
        """);
    Graph library = new Graph();
    library.AddFunctions(new FunctionDefLibrary().add_function(check));
    var runtime = new DistributedFunctionLibraryRuntime(library);
    var there = new FunctionLibraryRuntime.InstantiateOptions().target(World.Device(other));
    long handle = runtime.Instantiate("Check", new AttrSlice(), there);
    var options = new FunctionLibraryRuntime.Options();
    TensorVector out = new TensorVector();
    CompletableFuture<Status> ran = new CompletableFuture<>();
    runtime.Run(options, handle, new TensorVector(Tensor.of(2f)), out, ran::complete);
    ran.get(30, SECONDS).throwIfFailed();
    assertEquals(Tensor.of(2f), out.get(0));
    TensorVector bad = new TensorVector(Tensor.of(Float.NaN));
    var failure =
        assertThrows(StatusException.class, () -> runtime.RunSync(options, handle, bad, out));
    assertTrue(failure.getMessage().contains("task " + other + " failed"), failure.getMessage());

    CompletableFuture<Status> received = new CompletableFuture<>();
    String here = World.Device(self);
    ProcessFunctionLibraryRuntime.ReceiveTensorsAsync(
        World.Device(other), here, "t", 1, 2, runtime.rendezvous(), out, received::complete);
    TensorVector sent = new TensorVector(Tensor.of(self), Tensor.of("from " + self));
    ProcessFunctionLibraryRuntime.SendTensors(
        here, World.Device(other), "t", 1, sent, runtime.rendezvous());
    received.get(30, SECONDS).throwIfFailed();
    assertEquals(Tensor.of(other), out.get(0));
    assertEquals(Tensor.of("from " + other), out.get(1));
  }

  private static void shareAVariable(int self) {
    Scope root = Scope.NewRootScope();
    var total = new ResourceVariable(root.WithDevice("/job:worker/task:0"), Tensor.of(0));
    ClientSession session = new ClientSession(root, new SessionOptions().target("mpi"));
    if (self == 0) run(session, total.initializer());
    World.Barrier();
    run(session, total.AssignAdd(root, Tensor.of(10 + self)));
    World.Barrier();
    TensorVector out = new TensorVector();
    session.Run(new OutputVector(total.Read(root)), out);
    assertEquals(Tensor.of(21), out.get(0));
  }

  /** From rank 0's 8, a step of a quarter of the mean of 2 (w - 1) and 2 (w - 3) leads to 5. */
  private static void train(World world) {
    Scope root = Scope.NewRootScope();
    var w = new ResourceVariable(root, Tensor.of(8f + world.rank()));
    Tensor shard = world.Shard(Tensor.of(new float[] {1, 3}));
    Output loss = new SquaredDifference(root, w.Read(root), shard);
    var optimizer = new DistributedOptimizer(new SGD(Tensor.of(0.25)));
    Optimizer.Step step = optimizer.Minimize(root, loss, VariablesBehind(loss));
    ClientSession session = new ClientSession(root, new SessionOptions().target("mpi"));
    run(session, GlobalVariablesInitializer(root));
    run(session, step.update());
    TensorVector out = new TensorVector();
    session.Run(new OutputVector(w.Read(root)), out);
    assertEquals(Tensor.of(5f), out.get(0));
  }

  private static void run(ClientSession session, Operation target) {
    session.Run(
        new ClientSession.FeedType(), new OutputVector(), new OperationVector(target), null);
  }
}

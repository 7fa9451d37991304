import static org.junit.jupiter.api.Assertions.assertEquals;
import static runnel.Runnel.*;

import runnel.*;
import runnel.ops.*;

/** A program that tests/test_java.py starts as two ranks. */
final class Ranks {
  private Ranks() {}

  public static void main(String[] arguments) {
    World world = new World();
    World.Join(world);
    assertEquals(2, world.size());
    callTheOther(world.rank());
    trainTogether(world.rank());
    System.out.println("rank " + world.rank());
  }

  private static void callTheOther(int rank) {
    try (var runtime = new DistributedFunctionLibraryRuntime(FunctionTest.library())) {
      var there = new FunctionLibraryRuntime.InstantiateOptions().target(World.Device(1 - rank));
      TensorVector tensors = new TensorVector(Tensor.of(1f + rank));
      runtime.RunSync(
          new FunctionLibraryRuntime.Options(),
          runtime.Instantiate("Twice", new AttrSlice(), there),
          tensors,
          tensors);
      assertEquals(Tensor.of(2f + 2 * rank), tensors.get(0));
      World.Barrier();
    }
  }

  private static void trainTogether(int rank) {
    Scope root = Scope.NewRootScope();
    ResourceVariable w = new ResourceVariable(root, Tensor.of(0f));
    Output loss = new SquaredDifference(root, w.Read(root), Tensor.of(1f + 2 * rank));
    Optimizer optimizer = new DistributedOptimizer(new SGD(Tensor.of(0.5f)));
    Operation update = optimizer.Minimize(root, loss, new OutputVector(w.handle())).update();
    try (ClientSession session = new ClientSession(root, new SessionOptions().target("mpi"))) {
      for (Operation target : new OperationVector(GlobalVariablesInitializer(root), update)) {
        session.Run(
            new ClientSession.FeedType(), new OutputVector(), new OperationVector(target), null);
      }
      TensorVector mean = new TensorVector();
      session.Run(new OutputVector(w.Read(root)), mean);
      assertEquals(Tensor.of(2f), mean.get(0));
    }
  }
}

import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import runnel.*;
import runnel.ops.Variable;

/** Calls every public method of every class, so a crash in any of them ends the tests. */
class MisuseTest {
  /** These would wait for ever, or reach the other tests' sessions. */
  private static final Set<String> SKIPPED = Set.of("Recv", "Reset");

  /** These need not look at their objects. */
  private static final Set<String> LENIENT = Set.of("equals", "hashCode");

  private static final Set<String> NULLABLE =
      Set.of(
          "Run",
          "RunCallable",
          "PRun",
          "Import",
          "ImportGraphDef",
          "UnaryOp",
          "BinaryOp",
          "rendezvous",
          "cancellation_manager",
          "step_stats",
          "runnel.NodeDefBuilder",
          "runnel.KernelAndDeviceOp",
          "runnel.KernelAndDeviceFunc");

  private final Random random = new Random(1);
  private final Map<Class<?>, Supplier<Object>> makers = new HashMap<>();
  private final List<Executable> executables = new ArrayList<>();

  /** A new one for each call, since a fault stays in it. */
  private Scope scope;

  MisuseTest() throws Exception {
    Path jar = Path.of(Tensor.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      for (String entry : zip.stream().map(Object::toString).sorted().toList()) {
        if (!entry.matches("runnel/([\\w$]+|ops/(Variable|Unstack)\\b.*)\\.class")) continue;
        Class<?> type = Class.forName(entry.replace(".class", "").replace('/', '.'));
        if (!NativeObject.class.isAssignableFrom(type) && type != Runnel.class) continue;
        if (type == NativeObject.class) continue;
        Stream.concat(
                Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
            .filter(member -> Modifier.isPublic(member.getModifiers()))
            .filter(
                member ->
                    !SKIPPED.contains(member.getName()) && !LENIENT.contains(member.getName()))
            .sorted(Comparator.comparing(Executable::toString))
            .forEach(executables::add);
      }
    }
    assertTrue(executables.size() > 700);

    choose(int.class, 0, 1, -1, 300, Integer.MAX_VALUE, Integer.MIN_VALUE);
    choose(long.class, 0L, 1L, -1L, -2L, 300L, Long.MAX_VALUE, Long.MIN_VALUE);
    choose(double.class, 0.0, -1.5, 1e300, Double.NaN);
    choose(boolean.class, true, false);
    choose(String.class, "", "x", "Const", "Neg", "Twice", "x:1", "\0", "CPU:0");
    choose(
        DataType.class,
        DT_FLOAT,
        DT_STRING,
        DT_RESOURCE,
        DT_VARIANT,
        DT_INVALID,
        DataType.of(101),
        DataType.of(-5));
    choose(Code.class, Code.OK, Code.ABORTED);
    choose(
        long[].class,
        new long[0],
        new long[] {1},
        new long[] {-1, 3},
        new long[] {-7},
        new long[] {1L << 40, 1L << 40},
        new long[300]);
    choose(byte[].class, new byte[0], new byte[] {10, 2, 1});
    choose(Object.class, 1f, "x", new float[1], new int[0][], DT_FLOAT, List.of());
    choose(Consumer.class, (Consumer<Status>) status -> {});
    choose(Rendezvous.DoneCallback.class, (Rendezvous.DoneCallback) (status, value, dead) -> {});
    either(
        Tensor.class,
        Tensor::new,
        () -> Tensor.of(1f),
        () -> Tensor.of(new float[2][2]),
        () -> Tensor.of(new String[] {"a"}),
        () -> new Tensor(DT_RESOURCE, new TensorShape()),
        () -> new Tensor(DT_VARIANT, new TensorShape(1)));
    either(
        TensorShape.class,
        TensorShape::new,
        PartialTensorShape::new,
        () -> new TensorShape(-1, 2),
        () -> new TensorShape(-9),
        () -> new TensorShape(2, 2));
    either(
        TensorVector.class,
        TensorVector::new,
        () -> new TensorVector(1),
        () -> new TensorVector(make(Tensor.class), make(Tensor.class)));
    either(StringVector.class, StringVector::new, () -> new StringVector(make(String.class)));
    either(
        StringTensorPairVector.class,
        StringTensorPairVector::new,
        () -> new StringTensorPairVector().push_back("x", make(Tensor.class)));
    either(
        DataTypeVector.class, DataTypeVector::new, () -> new DataTypeVector(make(DataType.class)));
    either(Scope.class, () -> scope);
    either(
        Node.class,
        () -> new Variable(scope.WithOpName("x"), new TensorShape(), DT_FLOAT).node(),
        MisuseTest::unknownNode);
    either(
        Output.class,
        Output::new,
        () -> Const(scope, 1f),
        () -> new Output(make(Node.class), make(int.class)));
    either(Operation.class, Operation::new, () -> new Operation(make(Node.class)));
    either(OutputVector.class, OutputVector::new, () -> new OutputVector(make(Output.class)));
    either(
        OperationVector.class,
        OperationVector::new,
        () -> new OperationVector(make(Operation.class)));
    either(
        NodeVector.class,
        NodeVector::new,
        () -> new NodeVector(1),
        () -> new NodeVector(make(Node.class)));
    either(Operand.class, () -> make(Output.class), () -> make(Tensor.class));
    either(Argument.class, () -> make(Operand.class), () -> new InputList(1));
    either(Input.class, () -> make(Operand.class).asInput());
    either(Graph.class, Graph::new, () -> scope.graph());
    either(
        NodeDef.class, NodeDef::new, () -> make(Node.class).def(), () -> new NodeDef().op("Twice"));
    either(Session.class, Session::new, () -> new Session(new SessionOptions(), scope.graph()));
    either(ClientSession.class, () -> new ClientSession(scope));
    either(
        ClientSession.FeedType.class,
        () -> new ClientSession.FeedType().put(make(Output.class), make(Tensor.class)));
    either(
        NodeBuilder.class, () -> new NodeBuilder("n", "Neg"), () -> new NodeBuilder("n", "NoOp"));
    either(NodeDefBuilder.class, () -> new NodeDefBuilder("n", make(String.class)));
    either(GraphDefBuilder.Options.class, () -> new GraphDefBuilder().opts());
    either(
        ProcessFunctionLibraryRuntime.class,
        () -> new ProcessFunctionLibraryRuntime(FunctionTest.library()));
    either(FunctionLibraryRuntime.class, () -> make(ProcessFunctionLibraryRuntime.class));
    either(
        FunctionCallFrame.class,
        () -> new FunctionCallFrame(make(DataTypeVector.class), make(DataTypeVector.class)));
    either(Rendezvous.class, LocalRendezvous::new);
    either(KernelAndDevice.class, () -> new KernelAndDeviceOp(make(FunctionLibraryRuntime.class)));
    either(Optimizer.class, SGD::new, Adam::new, () -> new DistributedOptimizer(new SGD()));
    either(
        ResourceVariable.class,
        () -> new ResourceVariable(scope, Tensor.of(1f)).handle(make(Output.class)));
    either(Variable.class, () -> new Variable(scope, new TensorShape(), DT_FLOAT));
    either(runnel.ops.Unstack.class, () -> new runnel.ops.Unstack(scope, Tensor.of(new int[1]), 1));
  }

  private static Node unknownNode() {
    GraphDef def = new GraphDef();
    def.ParseFromText("node { name: 'x' op: 'Unheard' }");
    Graph graph = new Graph();
    graph.Import(def);
    return graph.FindNode("x");
  }

  private void choose(Class<?> type, Object... values) {
    makers.put(type, () -> values[random.nextInt(values.length)]);
  }

  private void either(Class<?> type, Supplier<?>... ways) {
    makers.put(type, () -> ways[random.nextInt(ways.length)].get());
  }

  @SuppressWarnings("unchecked")
  private <T> T make(Class<T> type) {
    if (makers.containsKey(type)) return (T) makers.get(type).get();
    if (type.isArray()) {
      Object array = Array.newInstance(type.getComponentType(), 1);
      Array.set(array, 0, make(type.getComponentType()));
      return (T) array;
    }
    try {
      return type.getConstructor().newInstance();
    } catch (ReflectiveOperationException failure) {
      throw new AssertionError("the test cannot make a " + type, failure);
    }
  }

  /** The object of a method that has one, and then its arguments. */
  private List<Object> operands(Executable executable) {
    scope = Scope.NewRootScope();
    List<Object> operands = new ArrayList<>();
    if (hasObject(executable)) operands.add(make(executable.getDeclaringClass()));
    for (Class<?> type : executable.getParameterTypes()) operands.add(make(type));
    return operands;
  }

  private static boolean hasObject(Executable executable) {
    return executable instanceof Method && !Modifier.isStatic(executable.getModifiers());
  }

  /** What the call throws, or null. */
  private static Throwable call(Executable executable, List<Object> operands) throws Exception {

    int first = hasObject(executable) ? 1 : 0;
    Object[] arguments = operands.subList(first, operands.size()).toArray();
    try {
      Object result =
          executable instanceof Method method
              ? method.invoke(first == 1 ? operands.get(0) : null, arguments)
              : ((Constructor<?>) executable).newInstance(arguments);
      String.valueOf(result);
      return null;
    } catch (InvocationTargetException thrown) {
      assertInstanceOf(RuntimeException.class, thrown.getCause(), executable.toString());
      return thrown.getCause();
    }
  }

  @Test
  void closedObjects() throws Exception {
    for (Executable executable : executables) {
      for (int i = 0; i < operands(executable).size(); ++i) {
        List<Object> operands = operands(executable);
        if (!(operands.get(i) instanceof NativeObject object)) continue;
        object.close();
        assertNotNull(call(executable, operands), executable + " took a closed object at " + i);
      }
    }
  }

  @Test
  void nulls() throws Exception {
    for (Executable executable : executables) {
      Class<?>[] types = executable.getParameterTypes();
      for (int i = 0; i < types.length; ++i) {
        if (types[i].isPrimitive()) continue;
        List<Object> operands = operands(executable);
        operands.set(i + (hasObject(executable) ? 1 : 0), null);
        Throwable thrown = call(executable, operands);
        if (!NULLABLE.contains(executable.getName()))
          assertNotNull(thrown, executable + " took null at " + i);
      }
    }
  }

  @Test
  void oddValues() throws Exception {
    for (Executable executable : executables) {
      for (int turn = 0; turn < Integer.getInteger("turns", 20); ++turn) {
        List<Object> operands = operands(executable);
        call(executable, operands);
        // Again, on what the first call left, and then with one object in every place that takes
        // it.
        call(executable, operands);
        List<Object> distinct = List.copyOf(operands);
        operands.replaceAll(
            operand -> distinct.stream().filter(operand.getClass()::isInstance).findFirst().get());
        call(executable, operands);
      }
    }
  }
}

import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Map;
import runnel.*;

/** Prints a line for each figure: its group, its name and microseconds. bench/java.py runs it. */
public final class Binding {
  private static final int SAMPLES = 11;
  private static final long SAMPLE_NANOSECONDS = 100_000_000;

  private static Object sink;

  private Binding() {}

  public static void main(String[] arguments) {
    try (SavedModel model = new SavedModel(arguments[0])) {
      calls(model);
    }
    transfers();
    pixels();
  }

  private static void calls(SavedModel model) {
    float[] row = {1, 1, 1, 1};
    time(
        "call",
        "SavedModel.run, array to array",
        () -> {
          try (Tensor x = Tensor.of(row, 1, 4);
              SavedModel.Outputs out = model.run(Map.of("x", x))) {
            sink = out.get("y").toFloatArray();
          }
        });
    time(
        "call",
        "The same, closing nothing",
        () -> sink = model.run(Map.of("x", Tensor.of(row, 1, 4))).get("y").toFloatArray());

    SignatureDef signature = model.bundle().GetSignatures().get("serving_default");
    Session session = model.bundle().GetSession();
    long handle =
        session.MakeCallable(
            new CallableOptions()
                .feed(new StringVector(signature.inputs().get("x").name()))
                .fetch(new StringVector(signature.outputs().get("y").name())));
    TensorVector feeds = new TensorVector(Tensor.of(row, 1, 4));
    TensorVector fetches = new TensorVector();
    time("call", "Session.RunCallable", () -> session.RunCallable(handle, feeds, fetches, null));
  }

  private static void transfers() {
    float[] flat = new float[25_000_000];
    float[] existing = new float[flat.length];
    float[][] rows = new float[5000][5000];

    Arrays.fill(flat, 1);
    Tensor tensor = Tensor.of(flat);
    FloatBuffer buffer = tensor.createBuffer();

    time("new", "array.clone()", () -> sink = flat.clone());
    time("new", "Tensor.of(array)", () -> Tensor.of(flat).close());
    time("new", "Tensor.of(5000 rows)", () -> Tensor.of(rows).close());
    time("new", "toFloatArray()", () -> sink = tensor.toFloatArray());

    time("existing", "System.arraycopy", () -> System.arraycopy(flat, 0, existing, 0, flat.length));
    time("existing", "buffer.put(array)", () -> buffer.put(0, flat));
    time("existing", "copyTo(array)", () -> tensor.copyTo(existing));
  }

  /** Last, since so many arrays would slow the collections that the others cause. */
  private static void pixels() {
    float[][][] pixels = new float[2887][2887][3];
    float[] flat = new float[2887 * 2887 * 3];
    time("pixels", "A loop of System.arraycopy", () -> flatten(pixels, flat));
    time("pixels", "Tensor.of(2887x2887x3)", () -> Tensor.of(pixels).close());
  }

  private static void flatten(float[][][] image, float[] flat) {
    int next = 0;
    for (float[][] line : image) {
      for (float[] pixel : line) {
        System.arraycopy(pixel, 0, flat, next, pixel.length);
        next += pixel.length;
      }
    }
  }

  /** The median of several samples, after as many again to warm up. */
  private static void time(String group, String name, Runnable work) {
    double[] samples = new double[SAMPLES];
    for (int i = -SAMPLES; i < SAMPLES; ++i) {
      long start = System.nanoTime();
      long elapsed;
      int count = 0;
      do {
        work.run();
        ++count;
      } while ((elapsed = System.nanoTime() - start) < SAMPLE_NANOSECONDS);
      if (i >= 0) samples[i] = elapsed / 1e3 / count;
    }
    Arrays.sort(samples);
    System.out.println(group + "\t" + name + "\t" + samples[SAMPLES / 2]);
  }
}

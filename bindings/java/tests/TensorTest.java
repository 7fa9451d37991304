import static org.junit.jupiter.api.Assertions.*;
import static runnel.DataType.*;
import static runnel.Runnel.*;

import java.nio.*;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import runnel.*;

class TensorTest {
  @Test
  void theJavaTypeDecidesTheDtype() {
    assertEquals(
        List.of(DT_FLOAT, DT_DOUBLE, DT_INT32, DT_INT64, DT_INT16, DT_INT8, DT_BOOL, DT_STRING),
        List.of(1f, 1.0, 1, 1L, (short) 1, (byte) 1, true, "a").stream()
            .map(x -> Tensor.of(x).dtype())
            .toList());
    assertEquals(0, Tensor.of(1f).dims());
    Checks.assertRefused(IllegalArgumentException.class, "Character", () -> Tensor.of('a'));
  }

  @Test
  void eachConstantHasTheRuntimesNumber() throws Exception {
    for (var field : DataType.class.getFields()) {
      String name = field.getName().substring(3).toLowerCase(Locale.ROOT);
      name =
          switch (name) {
            case "float" -> "float32";
            case "double" -> "float64";
            case "half" -> "float16";
            default -> name;
          };
      if (!name.equals("invalid")) assertEquals(name, field.get(null).toString());
    }
    for (Code code : Code.values())
      assertTrue(new Status(code, "").ToString().startsWith(code.name()));
  }

  @Test
  void arraysComeBackAsTheyWentIn() {
    assertArrayEquals(new float[] {1, -2}, Tensor.of(new float[] {1, -2}).toFloatArray());
    assertArrayEquals(new double[] {0.1}, Tensor.of(0.1).toDoubleArray());
    assertArrayEquals(new long[] {Long.MIN_VALUE}, Tensor.of(Long.MIN_VALUE).toLongArray());
    assertArrayEquals(new short[] {-7}, Tensor.of(new short[] {-7}).toShortArray());
    assertArrayEquals(
        new boolean[] {true, false}, Tensor.of(new boolean[] {true, false}).toBooleanArray());
    assertArrayEquals(new byte[] {-1}, Tensor.ofType(DT_UINT8, new byte[] {-1}).toByteArray());
    assertArrayEquals(new short[] {0x3c00}, Tensor.Scalar(DT_HALF, 1).toShortArray());
    Tensor complex = Tensor.ofType(DT_COMPLEX64, new float[] {1, 2, 3, 4});
    assertEquals(new TensorShape(2), complex.shape());
    assertArrayEquals(new float[] {1, 2, 3, 4}, complex.toFloatArray());
  }

  @Test
  void nestingGivesTheShape() {
    Tensor nested = Tensor.of(new int[][][] {{{1, 2}, {3, 4}, {5, 6}}});
    assertEquals(Tensor.of(new int[] {1, 2, 3, 4, 5, 6}, 1, 3, 2), nested);
    assertArrayEquals(new long[] {1, 3, 2}, nested.shape().dim_sizes());
    assertArrayEquals(new int[] {3, 4}, nested.SubSlice(0).Slice(1, 2).copyTo(new int[2]));
  }

  @Test
  void rowsOfAnyLength() {
    for (int length : new int[] {1, 3, 4095, 4096, 5000}) {
      int[] flat = IntStream.range(0, length * (2 + 9000 / length)).toArray();
      int[][] rows = new int[flat.length / length][];
      Arrays.setAll(rows, i -> Arrays.copyOfRange(flat, i * length, (i + 1) * length));
      assertArrayEquals(flat, Tensor.of(rows).toIntArray());
    }
  }

  @Test
  void arraysThatDoNotFitAreRefused() {
    Class<IllegalArgumentException> bad = IllegalArgumentException.class;
    Checks.assertRefused(bad, "differ in length", () -> Tensor.of(new int[][] {{1}, {2, 3}}));
    Checks.assertRefused(bad, "takes 4 values, not 3", () -> Tensor.of(new int[3], 2, 2));
    Checks.assertRefused(
        bad, "takes 2 values, not 3", () -> Tensor.ofType(DT_COMPLEX64, new float[3]));
    Checks.assertRefused(bad, "are float, not double", () -> Tensor.of(1f).toDoubleArray());
    Checks.assertRefused(bad, "are float, not int", () -> Tensor.ofType(DT_FLOAT, new int[1]));
    Checks.assertRefused(bad, "the array 2", () -> Tensor.of(1f).copyTo(new float[2]));
    Checks.assertFails(Code.INVALID_ARGUMENT, "shape", () -> Tensor.of(new int[3], -1));
  }

  @Test
  void stringsAreUtf8AndMayHoldNuls() {
    String[] texts = {"", "a\0b", "größe 😀", "x".repeat(1000)};
    Tensor tensor = Tensor.of(texts, 2, 2);
    assertArrayEquals(texts, tensor.toStringArray());
    assertArrayEquals(new byte[] {'a', 0, 'b'}, tensor.toByteStrings()[1]);
    assertEquals(4, Tensor.of("😀").toByteStrings()[0].length);
    assertEquals(List.of(texts), new StringVector(texts).toList());

    byte[][] binary = {{-1, 0, -2}, {}};
    assertArrayEquals(binary, Tensor.ofType(DT_STRING, binary).toByteStrings());
    assertEquals(0, Tensor.ofType(DT_STRING, binary[0]).dims());
    Checks.assertFails(Code.INVALID_ARGUMENT, "string", tensor::asByteBuffer);
  }

  @Test
  void tensorsMayBeEmpty() {
    Tensor empty = Tensor.of(new float[0], 0, 3);
    assertArrayEquals(new long[] {0, 3}, empty.shape().dim_sizes());
    assertEquals(0, empty.toFloatArray().length);
    assertEquals(0, empty.<FloatBuffer>createBuffer().capacity());
    assertEquals(new TensorShape(2, 0), Tensor.of(new long[2][0]).shape());
    assertEquals(0, Tensor.of(new String[0]).toStringArray().length);
    assertFalse(new Tensor().IsInitialized());
  }

  @Test
  void buffersAreTheTensorsOwnMemory() {
    Tensor tensor = new Tensor(DT_FLOAT, new TensorShape(3));
    FloatBuffer buffer = tensor.createBuffer();
    assertTrue(buffer.isDirect());
    buffer.put(1, 2.5f);
    assertArrayEquals(new float[] {0, 2.5f, 0}, tensor.toFloatArray());
    assertEquals(2.5f, tensor.asByteBuffer().getFloat(4));
    assertInstanceOf(LongBuffer.class, Tensor.of(1L).createBuffer());
    assertInstanceOf(IntBuffer.class, Tensor.of(1).createBuffer());
    assertInstanceOf(DoubleBuffer.class, Tensor.of(1.0).createBuffer());
    assertInstanceOf(ByteBuffer.class, Tensor.of(true).createBuffer());
  }

  @Test
  void shapes() {
    assertTrue(new PartialTensorShape().unknown_rank());
    assertEquals(0, new TensorShape().dims());
    assertEquals(0, new TensorShape().dim_sizes().length);
    PartialTensorShape partial = new PartialTensorShape(-1, 2);
    assertEquals("[?,2]", partial.toString());
    assertFalse(partial.IsFullyDefined());
    assertTrue(partial.IsCompatibleWith(new TensorShape(5, 2)));
    assertFalse(partial.IsCompatibleWith(new TensorShape(5, 3)));
  }

  @Test
  void vectorsHoldCopies() {
    Tensor one = Tensor.of(1);
    TensorVector vector = new TensorVector().push_back(one);
    Tensor first = vector.get(0);
    one.close();
    for (int i = 2; i <= 100; ++i) vector.push_back(Tensor.of(i));
    assertEquals(Tensor.of(100), vector.pop_back());
    assertEquals(Tensor.of(7), vector.put(0, Tensor.of(7)).get(0));
    assertEquals(
        List.of(Tensor.of(8), Tensor.of(9)), vector.put(Tensor.of(8), Tensor.of(9)).toList());
    Checks.assertFails(Code.OUT_OF_RANGE, "no element 2", () -> vector.get(2));
    vector.close();
    assertEquals(Tensor.of(1), first);

    StringTensorPairVector pairs =
        new StringTensorPairVector(new String[] {"a"}, new Tensor[] {first});
    pairs.push_back("b", Tensor.of(2)).first(0, "c");
    assertEquals(
        List.of(2L, "c", Tensor.of(2)), List.of(pairs.size(), pairs.first(0), pairs.second(1)));
  }

  @Test
  void concatAndSplit() {
    Tensor whole = new Tensor();
    Concat(
        new TensorVector(Tensor.of(new int[][] {{1, 2}}), Tensor.of(new int[][] {{3, 4}, {5, 6}})),
        whole);
    assertEquals(Tensor.of(new int[][] {{1, 2}, {3, 4}, {5, 6}}), whole);
    TensorVector parts = new TensorVector();
    Split(whole, new long[] {2, 0, 1}, parts);
    assertEquals(Tensor.of(new int[][] {{5, 6}}), parts.get(2));
    assertEquals(0, parts.get(1).NumElements());
    assertThrows(StatusException.class, () -> Split(whole, new long[] {4}, parts));
  }
}

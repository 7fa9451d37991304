import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

class Tensor {
  /** Holds nothing, until a call writes its result here. */
  public native void allocate();

  /** Of zeros. */
  @Cpp("Tensor::Zeros(dtype, shape)")
  public native void allocate(DataType dtype, TensorShape shape);

  /** Shares the elements of the other. */
  public native void allocate(@Const @ByRef Tensor other);

  /**
   * A copy of a number, boolean or string, or of arrays of them. The type decides the dtype, and
   * the nesting the shape, unless one is given.
   */
  public static Tensor of(Object value, long... shape) {
    return NestedArrays.toTensor(null, value, shape);
  }

  /** The same, for a dtype that has no Java type of its own. A string may be a byte array. */
  public static Tensor ofType(DataType dtype, Object value, long... shape) {
    return NestedArrays.toTensor(requireNonNull(dtype, "dtype"), value, shape);
  }

  /** The tensor's own memory, which the buffer keeps alive even if the tensor is closed. */
  public ByteBuffer asByteBuffer() {
    Tensor kept = new Tensor(this);
    ByteBuffer buffer = (ByteBuffer) kept.directBuffer();
    // Each slice or view of a direct buffer refers to the first.
    Collector.CLEANER.register(buffer, kept::close);
    return buffer.order(ByteOrder.nativeOrder());
  }

  /** The same, as the buffer for the dtype: a FloatBuffer for DT_FLOAT, and so on. */
  @SuppressWarnings("unchecked")
  public <B extends Buffer> B createBuffer() {
    ByteBuffer bytes = asByteBuffer();
    return (B) Elements.of(dtype()).view(bytes);
  }

  /** Copies the elements to a flat array of their type and number, and returns it. */
  public <A> A copyTo(A array) {
    Elements.copy(this, array);
    return array;
  }

  public float[] toFloatArray() {
    return copyTo(new float[Elements.FLOAT.length(this)]);
  }

  public double[] toDoubleArray() {
    return copyTo(new double[Elements.DOUBLE.length(this)]);
  }

  public long[] toLongArray() {
    return copyTo(new long[Elements.LONG.length(this)]);
  }

  public int[] toIntArray() {
    return copyTo(new int[Elements.INT.length(this)]);
  }

  public short[] toShortArray() {
    return copyTo(new short[Elements.SHORT.length(this)]);
  }

  public byte[] toByteArray() {
    return copyTo(new byte[Elements.BYTE.length(this)]);
  }

  public boolean[] toBooleanArray() {
    return copyTo(new boolean[Elements.BOOLEAN.length(this)]);
  }

  /** As UTF-8. */
  public String[] toStringArray() {
    return Arrays.stream(toByteStrings())
        .map(text -> new String(text, UTF_8))
        .toArray(String[]::new);
  }

  public byte[][] toByteStrings() {
    byte[][] strings = new byte[Elements.STRING.length(this)][];
    Arrays.setAll(strings, this::readString);
    return strings;
  }

  @Override
  public Input asInput() {
    return new Input(this);
  }

  /** By dtype, shape and bits. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Tensor tensor && sameAs(tensor);
  }

  @Override
  public int hashCode() {
    return 31 * dtype().number() + Long.hashCode(NumElements());
  }

  @Override
  String describe() {
    return DebugString();
  }

  @Cpp("self == other")
  private native boolean sameAs(Tensor other);

  @Cpp("DirectBuffer(env, self)")
  private native Object directBuffer();

  @Cpp("Tensor(dtype, shape)")
  static native Tensor uninitialized(DataType dtype, long[] shape);

  @Cpp("Write(env, array, size, self, offset)")
  native void write(Object array, long size, long offset);

  @Cpp("Read(env, array, size, self)")
  native void read(Object array, long size);

  @Cpp("void(StringAt(self, index) = text)")
  native void writeString(long index, byte[] text);

  @Cpp("StringAt(self, index).view()")
  private native byte[] readString(int index);
}

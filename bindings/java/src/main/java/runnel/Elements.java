package runnel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static runnel.DataType.*;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The Java types that hold tensors' elements, bit for bit. A complex number takes two. */
enum Elements {
  FLOAT(float.class, Float.class, 4, DT_FLOAT, DT_COMPLEX64),
  DOUBLE(double.class, Double.class, 8, DT_DOUBLE, DT_COMPLEX128),
  LONG(long.class, Long.class, 8, DT_INT64, DT_UINT64),
  INT(int.class, Integer.class, 4, DT_INT32, DT_UINT32, DT_QINT32),
  SHORT(
      short.class,
      Short.class,
      2,
      DT_INT16,
      DT_UINT16,
      DT_QINT16,
      DT_QUINT16,
      DT_HALF,
      DT_BFLOAT16),
  BYTE(byte.class, Byte.class, 1, DT_INT8, DT_UINT8, DT_QINT8, DT_QUINT8),
  BOOLEAN(boolean.class, Boolean.class, 1, DT_BOOL),
  STRING(String.class, String.class, 0, DT_STRING);

  private static final Elements[] ALL = values();

  private final Class<?> type;
  private final Class<?> boxed;
  private final int size;

  /** The first is the one that is inferred. */
  private final List<DataType> dtypes;

  Elements(Class<?> type, Class<?> boxed, int size, DataType... dtypes) {
    this.type = type;
    this.boxed = boxed;
    this.size = size;
    this.dtypes = List.of(dtypes);
  }

  static Elements of(DataType dtype) {
    for (Elements elements : ALL) {
      if (elements.dtypes.contains(dtype)) return elements;
    }
    throw new IllegalArgumentException(
        "Java has no type for the elements of a " + dtype + " tensor");
  }

  /** Of a value, or of arrays of any depth. */
  static Elements in(Object value) {
    Class<?> type = requireNonNull(value, "value").getClass();
    while (type.isArray()) type = type.getComponentType();
    for (Elements elements : ALL) {
      if (elements.type == type || elements.boxed == value.getClass()) return elements;
    }
    throw new IllegalArgumentException(
        "a tensor cannot be made of a " + value.getClass().getSimpleName());
  }

  /** A null dtype is inferred, as is an empty shape. */
  static Tensor tensor(DataType dtype, Object value, long[] shape) {
    Elements given = in(value);
    if (dtype == null) dtype = given.dtypes.get(0);
    boolean byteStrings = given == BYTE && dtype == DT_STRING && value.getClass().isArray();
    if (!byteStrings && !given.dtypes.contains(dtype))
      throw new IllegalArgumentException(given.mismatch(dtype));

    // A leaf is an array of numbers, or a string.
    int depth = depth(value.getClass());
    int above = given == STRING ? depth : Math.max(depth - 1, 0);
    long[] dims = dims(value, byteStrings ? above : depth);
    List<Object> leaves = new ArrayList<>();
    collect(depth == 0 && given != STRING ? given.arrayOf(value) : value, dims, 0, above, leaves);
    long count = Arrays.stream(dims).reduce(1, Math::multiplyExact);
    int parts = parts(dtype);
    if (requireNonNull(shape, "shape").length == 0) {
      shape = dims;
      if (parts == 2 && depth > 0) shape[depth - 1] /= 2;
    }

    Tensor tensor = Tensor.uninitialized(dtype, shape);
    if (tensor.NumElements() * parts != count) {
      String needed =
          dtype
              + " tensor of shape "
              + Arrays.toString(shape)
              + " takes "
              + tensor.NumElements() * parts;
      tensor.close();
      throw new IllegalArgumentException("a " + needed + " values, not " + count);
    }
    for (int i = 0; i < leaves.size(); ++i) {
      Object leaf = leaves.get(i);
      if (dtype == DT_STRING) {
        tensor.writeString(i, leaf instanceof String text ? text.getBytes(UTF_8) : (byte[]) leaf);
      } else {
        long bytes = (long) Array.getLength(leaf) * given.size;
        tensor.write(leaf, bytes, i * bytes);
      }
    }
    return tensor;
  }

  /** How long an array of this type must be to hold the tensor. */
  int length(Tensor tensor) {
    DataType dtype = tensor.dtype();
    if (!dtypes.contains(dtype)) throw new IllegalArgumentException(mismatch(dtype));
    long length = tensor.NumElements() * parts(dtype);
    if (length > Integer.MAX_VALUE)
      throw new IllegalArgumentException(length + " values do not fit in an array");
    return (int) length;
  }

  static void copy(Tensor tensor, Object array) {
    Elements elements = in(array);
    if (elements == STRING || depth(array.getClass()) != 1)
      throw new IllegalArgumentException("the array must be flat, and of a primitive type");
    int length = elements.length(tensor);
    if (Array.getLength(array) != length) {
      throw new IllegalArgumentException(
          "the tensor has " + length + " values, and the array " + Array.getLength(array));
    }
    tensor.read(array, (long) length * elements.size);
  }

  Buffer view(ByteBuffer bytes) {
    return switch (this) {
      case FLOAT -> bytes.asFloatBuffer();
      case DOUBLE -> bytes.asDoubleBuffer();
      case LONG -> bytes.asLongBuffer();
      case INT -> bytes.asIntBuffer();
      case SHORT -> bytes.asShortBuffer();
      default -> bytes;
    };
  }

  private String mismatch(DataType dtype) {
    return "the elements of a "
        + dtype
        + " tensor are "
        + of(dtype).type.getSimpleName()
        + ", not "
        + type.getSimpleName();
  }

  private Object arrayOf(Object value) {
    Object array = Array.newInstance(type, 1);
    Array.set(array, 0, value);
    return array;
  }

  private static int parts(DataType dtype) {
    return dtype == DT_COMPLEX64 || dtype == DT_COMPLEX128 ? 2 : 1;
  }

  private static int depth(Class<?> type) {
    return type.isArray() ? 1 + depth(type.getComponentType()) : 0;
  }

  /** By the first array at each depth. */
  private static long[] dims(Object value, int rank) {
    long[] dims = new long[rank];
    for (int axis = 0; axis < rank && value != null; ++axis) {
      dims[axis] = Array.getLength(value);
      value = dims[axis] > 0 && value instanceof Object[] rows ? rows[0] : null;
    }
    return dims;
  }

  private static void collect(Object value, long[] dims, int axis, int above, List<Object> leaves) {
    requireNonNull(value, "an element is null");
    if (axis < dims.length && Array.getLength(value) != dims[axis]) {
      throw new IllegalArgumentException(
          "the arrays along axis "
              + axis
              + " differ in length: "
              + dims[axis]
              + " and "
              + Array.getLength(value));
    }
    if (axis == above) {
      leaves.add(value);
    } else {
      for (Object row : (Object[]) value) collect(row, dims, axis + 1, above, leaves);
    }
  }
}

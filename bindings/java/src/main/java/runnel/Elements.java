package runnel;

import static java.util.Objects.requireNonNull;
import static runnel.DataType.*;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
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
  final int size;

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

  /** The dtype, if this type can hold it; for null, the one that this type stands for. */
  DataType check(DataType dtype) {
    if (dtype == null) return dtypes.get(0);
    if (dtypes.contains(dtype)) return dtype;
    throw new IllegalArgumentException(
        "the elements of a %s tensor are %s, not %s"
            .formatted(dtype, of(dtype).type.getSimpleName(), type.getSimpleName()));
  }

  /** How long an array of this type must be to hold the tensor. */
  int length(Tensor tensor) {
    long length = tensor.NumElements() * parts(check(tensor.dtype()));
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

  Object newArray(int length) {
    return Array.newInstance(type, length);
  }

  static int parts(DataType dtype) {
    return dtype == DT_COMPLEX64 || dtype == DT_COMPLEX128 ? 2 : 1;
  }

  static int depth(Class<?> type) {
    return type.isArray() ? 1 + depth(type.getComponentType()) : 0;
  }
}

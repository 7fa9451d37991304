package runnel;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The type of a tensor's elements. There is one object for each, so compare them with {@code ==}.
 * This is not an enum, since references have types of their own, and files may hold any number.
 */
public final class DataType {
  private static final Map<Integer, DataType> ALL = new ConcurrentHashMap<>();

  public static final DataType DT_INVALID = of(0);
  public static final DataType DT_FLOAT = of(1);
  public static final DataType DT_DOUBLE = of(2);
  public static final DataType DT_INT32 = of(3);
  public static final DataType DT_UINT8 = of(4);
  public static final DataType DT_INT16 = of(5);
  public static final DataType DT_INT8 = of(6);
  public static final DataType DT_STRING = of(7);
  public static final DataType DT_COMPLEX64 = of(8);
  public static final DataType DT_INT64 = of(9);
  public static final DataType DT_BOOL = of(10);
  public static final DataType DT_QINT8 = of(11);
  public static final DataType DT_QUINT8 = of(12);
  public static final DataType DT_QINT32 = of(13);
  public static final DataType DT_BFLOAT16 = of(14);
  public static final DataType DT_QINT16 = of(15);
  public static final DataType DT_QUINT16 = of(16);
  public static final DataType DT_UINT16 = of(17);
  public static final DataType DT_COMPLEX128 = of(18);
  public static final DataType DT_HALF = of(19);
  public static final DataType DT_RESOURCE = of(20);
  public static final DataType DT_VARIANT = of(21);
  public static final DataType DT_UINT32 = of(22);
  public static final DataType DT_UINT64 = of(23);

  private final int number;

  private DataType(int number) {
    this.number = number;
  }

  /** By TensorFlow's number. */
  public static DataType of(int number) {
    return ALL.computeIfAbsent(number, DataType::new);
  }

  public int number() {
    return number;
  }

  /** "float32", as in Python. */
  @Override
  public String toString() {
    return Runnel.ToString(this);
  }
}

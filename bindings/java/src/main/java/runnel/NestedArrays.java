package runnel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static runnel.DataType.DT_STRING;

import java.lang.reflect.Array;
import java.util.Arrays;

/** Copies a value, or arrays of any depth, into a new tensor. */
final class NestedArrays {
  /** Shorter rows are gathered in an array of this length, to share the cost of a call of C++. */
  private static final int GATHERED = 4096;

  private final Tensor tensor;
  private final Elements elements;
  private final long[] dims;

  /** The depth of the leaves, which are strings or rows of numbers. */
  private final int leaves;

  /** Null for strings, and for rows that are written one by one. */
  private final Object gathered;

  private int waiting;
  private long written;

  private NestedArrays(Tensor tensor, Elements elements, long[] dims) {
    this.tensor = tensor;
    this.elements = elements;
    this.dims = dims;
    boolean strings = elements == Elements.STRING;
    leaves = strings ? dims.length : Math.max(dims.length - 1, 0);
    boolean gathers = !strings && leaves > 0 && dims[leaves] < GATHERED;
    gathered = gathers ? elements.newArray((int) Math.min(count(dims), GATHERED)) : null;
  }

  /** A null dtype is inferred, as is an empty shape. */
  static Tensor toTensor(DataType dtype, Object value, long[] shape) {
    Elements given = Elements.in(value);
    int depth = Elements.depth(value.getClass());
    if (dtype == DT_STRING && given == Elements.BYTE && depth > 0) {
      given = Elements.STRING;
      --depth;
    }
    dtype = given.check(dtype);
    long[] dims = dims(value, depth);
    int parts = Elements.parts(dtype);
    if (requireNonNull(shape, "shape").length == 0) {
      shape = dims.clone();
      if (depth > 0) shape[depth - 1] /= parts;
    }
    if (depth == 0 && given != Elements.STRING) {
      Object row = given.newArray(1);
      Array.set(row, 0, value);
      value = row;
    }

    Tensor tensor = Tensor.uninitialized(dtype, shape);
    try {
      long needed = tensor.NumElements() * parts;
      if (needed != count(dims)) {
        throw new IllegalArgumentException(
            "a %s tensor of shape %s takes %d values, not %d"
                .formatted(dtype, Arrays.toString(shape), needed, count(dims)));
      }
      NestedArrays copier = new NestedArrays(tensor, given, dims);
      copier.copy(value, 0);
      copier.flush();
      return tensor;
    } catch (RuntimeException failure) {
      tensor.close();
      throw failure;
    }
  }

  private void copy(Object value, int axis) {
    requireNonNull(value, "an element is null");
    if (axis < dims.length && Array.getLength(value) != dims[axis]) {
      throw new IllegalArgumentException(
          "the arrays along axis %d differ in length: %d and %d"
              .formatted(axis, dims[axis], Array.getLength(value)));
    }
    if (axis < leaves) {
      for (Object part : (Object[]) value) copy(part, axis + 1);
    } else if (elements == Elements.STRING) {
      tensor.writeString(
          written++, value instanceof String text ? text.getBytes(UTF_8) : (byte[]) value);
    } else if (gathered == null) {
      write(value, Array.getLength(value));
    } else {
      int length = Array.getLength(value);
      if (waiting + length > GATHERED) flush();
      System.arraycopy(value, 0, gathered, waiting, length);
      waiting += length;
    }
  }

  private void flush() {
    if (waiting > 0) write(gathered, waiting);
    waiting = 0;
  }

  private void write(Object array, long length) {
    tensor.write(array, length * elements.size, written * elements.size);
    written += length;
  }

  /** By the first array at each depth. */
  private static long[] dims(Object value, int rank) {
    long[] dims = new long[rank];
    for (int axis = 0; axis < rank && value != null; ++axis) {
      dims[axis] = Array.getLength(value);
      value = dims[axis] > 0 && value instanceof Object[] parts ? parts[0] : null;
    }
    return dims;
  }

  private static long count(long[] dims) {
    long count = 1;
    for (long dim : dims) count = Math.multiplyExact(count, dim);
    return count;
  }
}

import java.lang.reflect.Array;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Each reader fails with INVALID_ARGUMENT if the value is of another kind. */
class AttrValue {
  /**
   * Of a string, byte array, number, boolean, DataType, TensorShape, Tensor, NameAttrList or
   * AttrValue, or of an array or Iterable of them.
   */
  public static AttrValue of(Object value) {
    if (requireNonNull(value, "value") instanceof AttrValue other) return copy(other);
    if (value instanceof String text) return ofBytes(text.getBytes(UTF_8));
    if (value instanceof byte[] bytes) return ofBytes(bytes);
    if (value instanceof Float || value instanceof Double)
      return ofFloat(((Number) value).doubleValue());
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) return ofInt(((Number) value).longValue());
    if (value instanceof Boolean flag) return ofBool(flag);
    if (value instanceof DataType type) return ofType(type);
    if (value instanceof TensorShape shape) return ofShape(shape);
    if (value instanceof Tensor tensor) return ofTensor(tensor);
    if (value instanceof NameAttrList function) return ofFunc(function);
    if (value instanceof Iterable<?> elements) return ofList(elements);
    if (value.getClass().isArray()) {
      return ofList(
          IntStream.range(0, Array.getLength(value)).mapToObj(i -> Array.get(value, i)).toList());
    }
    throw new IllegalArgumentException(
        "an attribute cannot be a " + value.getClass().getSimpleName());
  }

  @Cpp("ValueOf<std::string>(self, \"a string\")")
  public native String s();

  @Cpp("ValueOf<std::string>(self, \"a string\")")
  public native byte[] bytes();

  @Cpp("ValueOf<int64_t>(self, \"an int\")")
  public native long i();

  @Cpp("ValueOf<float>(self, \"a float\")")
  public native float f();

  @Cpp("ValueOf<bool>(self, \"a bool\")")
  public native boolean b();

  @Cpp("ValueOf<DType>(self, \"a type\")")
  public native DataType type();

  @Cpp("ValueOf<Shape>(self, \"a shape\")")
  public native PartialTensorShape shape();

  @Cpp("ValueOf<Tensor>(self, \"a tensor\").Copy()")
  public native Tensor tensor();

  @Cpp("ValueOf<NameAttrList>(self, \"a function\")")
  public native NameAttrList func();

  public List<AttrValue> list() {
    if (!isList())
      throw new StatusException(Code.INVALID_ARGUMENT, "the attribute does not hold a list");
    return LongStream.range(0, length()).mapToObj(this::element).toList();
  }

  private static AttrValue ofList(Iterable<?> elements) {
    AttrValue list = emptyList();
    int kinds = 0;
    for (Object element : elements) {
      try (AttrValue converted = of(element)) {
        if (converted.isList()) throw new IllegalArgumentException("a list cannot hold lists");
        kinds |= converted.kind();
        if (Integer.bitCount(kinds) > 1)
          throw new IllegalArgumentException("a list's elements must be of one kind");
        list.append(converted);
      }
    }
    return list;
  }

  @Cpp("KindOf(self)")
  private native int kind();

  @Cpp("IsList(self)")
  private native boolean isList();

  @Cpp("ListLength(self)")
  private native long length();

  @Cpp("ListElement(self, index)")
  private native AttrValue element(long index);

  @Cpp("AppendToList(element, &self)")
  private native void append(AttrValue element);

  @Cpp("AttrValueOf(Ints())")
  private static native AttrValue emptyList();

  @Cpp("value")
  private static native AttrValue copy(AttrValue value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofBytes(byte[] value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofFloat(double value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofInt(long value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofBool(boolean value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofType(DataType value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofShape(TensorShape value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofTensor(Tensor value);

  @Cpp("AttrValueOf(value)")
  private static native AttrValue ofFunc(NameAttrList value);
}

import java.util.Arrays;

class TensorShape {
  @Override
  public boolean equals(Object other) {
    return other instanceof TensorShape shape && sameAs(shape);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(dim_sizes());
  }

  @Override
  String describe() {
    return DebugString();
  }

  @Cpp("self == other")
  private native boolean sameAs(TensorShape other);
}

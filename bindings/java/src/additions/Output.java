import java.util.Objects;

class Output {
  protected Output(Scope scope, OpSpec spec) {
    super(first(spec.addTo(scope)));
  }

  public native void allocate(@Const @ByRef Output other);

  public Operation operation() {
    return op();
  }

  public Output asOutput() {
    return new Output(this);
  }

  @Override
  public Input asInput() {
    return new Input(this);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Output output && sameAs(output);
  }

  @Override
  public int hashCode() {
    return Objects.hash(name());
  }

  @Override
  String describe() {
    return name();
  }

  @Cpp("self == other")
  private native boolean sameAs(Output other);

  private static Reference first(Operation added) {
    try (added) {
      return allocate(added, 0);
    }
  }
}

class Operation {
  protected Operation(Scope scope, OpSpec spec) {
    super(copy(spec.addTo(scope)));
  }

  public native void allocate(@Const @ByRef Operation other);

  public Operation operation() {
    return new Operation(this);
  }

  @Override
  String describe() {
    return String.valueOf(node());
  }

  private static Reference copy(Operation added) {
    try (added) {
      return allocate(added);
    }
  }
}

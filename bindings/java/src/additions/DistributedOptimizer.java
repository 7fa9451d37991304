class DistributedOptimizer {
  public native void allocate(@Const @ByRef SGD optimizer);

  public native void allocate(@Const @ByRef Adam optimizer);
}

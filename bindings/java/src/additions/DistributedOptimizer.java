class DistributedOptimizer {
  public native void allocate(@Const @ByRef SGD optimizer);

  public native void allocate(@Const @ByRef SGD optimizer, long bucket_bytes);

  public native void allocate(@Const @ByRef Adam optimizer);

  public native void allocate(@Const @ByRef Adam optimizer, long bucket_bytes);
}

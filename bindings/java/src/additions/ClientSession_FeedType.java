class FeedType {
  public native void allocate();

  @Cpp("self.insert_or_assign(output, value)")
  public native @ByRef ClientSession.FeedType put(Output output, Tensor value);
}

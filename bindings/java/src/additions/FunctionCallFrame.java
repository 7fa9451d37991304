class FunctionCallFrame {
  @Cpp("ArgOf(self, index)")
  public native Tensor GetArg(int index);
}

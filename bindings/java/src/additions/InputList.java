class InputList {
  public InputList(OutputVector outputs) {
    this();
    extend(outputs);
  }

  @Cpp("self.insert(self.end(), outputs.begin(), outputs.end())")
  private native @ByRef Self extend(OutputVector outputs);

  @Cpp("self.insert(self.end(), inputs.begin(), inputs.end())")
  native @ByRef Self append(InputList inputs);
}

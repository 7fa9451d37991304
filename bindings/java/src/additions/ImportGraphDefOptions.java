class ImportGraphDefOptions {
  @Cpp("self.input_map[{node, index}] = source.port()")
  public native @ByRef Self input_map(String node, int index, Output source);

  @Cpp("self.return_tensors.emplace_back(node, index)")
  public native @ByRef Self add_return_tensor(String node, int index);
}

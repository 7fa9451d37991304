class Scope {
  public static Scope NewRootScope() {
    try (Graph graph = new Graph()) {
      return NewRootScope(graph);
    }
  }

  public static native Scope NewRootScope(@SharedPtr Graph graph);

  /** Adds a node of any op, or of one of the graph's functions. */
  public Operation AddOp(String op, AttrSlice attrs, Argument... inputs) {
    return new OpSpec(op, op).attrs(attrs).inputs(inputs).addTo(this);
  }

  @Cpp("Checked(self, self.AsOutput(input))")
  public native Output AsOutput(Operand input);

  @Cpp("Checked(self, self.ShapeOf(output))")
  public native PartialTensorShape ShapeOf(Output output);

  @Cpp("AddOp(self, op, inputs, lengths, Attrs(attrs), name)")
  native Operation add(
      String op, InputList inputs, long[] lengths, AttrValueMap attrs, String name);
}

class NodeBuilder {
  @Cpp("self.Attr(name, value)")
  public native @ByRef Self Attr(String name, Attribute value);

  @Cpp("self.Input(source.port())")
  public native @ByRef Self Input(Output source);

  @Cpp("self.Input(Ports(sources))")
  public native @ByRef Self Input(OutputVector sources);
}

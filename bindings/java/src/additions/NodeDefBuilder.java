class NodeDefBuilder {
  @Cpp("self.Attr(name, value)")
  public native @ByRef Self Attr(String name, Attribute value);
}

class Options {
  @Cpp("self.WithAttr(name, value)")
  public native GraphDefBuilder.Options WithAttr(String name, Attribute value);
}

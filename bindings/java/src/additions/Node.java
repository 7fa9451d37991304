class Node {
  @Cpp("AttrOf(self.attrs(), name)")
  public native AttrValue attr(String name);

  @Override
  public boolean equals(Object other) {
    return other instanceof Node node && address == node.address;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(address);
  }

  @Override
  String describe() {
    return name();
  }
}

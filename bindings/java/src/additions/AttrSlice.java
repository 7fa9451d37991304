/** An immutable set of attributes. A value is one that AttrValue.of() takes. */
class AttrSlice {

  public native void allocate();

  @Cpp("Attrs::Owning(def.attr)")
  public native void allocate(NodeDef def);

  @Cpp("Attrs::Owning(map)")
  public native void allocate(AttrValueMap map);

  @Cpp("With(others, name, value)")
  public native void allocate(AttrSlice others, String name, Attribute value);

  /** These attributes, with one added or replaced. */
  public AttrSlice With(String name, Object value) {
    return new AttrSlice(this, name, value);
  }
}

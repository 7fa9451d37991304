/** Tensors by name, as sessions are fed. It takes and gives copies. */
class StringTensorPairVector {
  public native void allocate();

  public Self(String[] names, Tensor[] tensors) {
    this();
    put(names, tensors);
  }

  @Cpp("self.size()")
  public native long size();

  @Cpp("self.empty()")
  public native boolean empty();

  @Cpp("ElementAt(self, index).first")
  public native String first(long index);

  @Cpp("ElementAt(self, index).second")
  public native Tensor second(long index);

  @Cpp("ElementAt(self, index).first = name")
  public native @ByRef Self first(long index, String name);

  @Cpp("ElementAt(self, index).second = tensor")
  public native @ByRef Self second(long index, Tensor tensor);

  @Cpp("self.emplace_back(name, tensor)")
  public native @ByRef Self push_back(String name, Tensor tensor);

  /** Replaces all the elements. */
  public Self put(String[] names, Tensor[] tensors) {
    if (requireNonNull(names, "names").length != requireNonNull(tensors, "tensors").length)
      throw new IllegalArgumentException(
          names.length + " names for " + tensors.length + " tensors");
    clear();
    for (int i = 0; i < names.length; ++i) push_back(names[i], tensors[i]);
    return this;
  }

  @Cpp("Resize(self, size)")
  public native void resize(long size);

  @Cpp("self.clear()")
  public native void clear();
}

import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;

/** For each std::vector. It takes and gives copies, so nothing points into it when it grows. */
class Vector {
  public native void allocate();

  public Self(long size) {
    this();
    resize(size);
  }

  public Self(Given... values) {
    this();
    put(values);
  }

  @Cpp("self.size()")
  public native long size();

  @Cpp("self.empty()")
  public native boolean empty();

  @Cpp("ElementAt(self, index)")
  public native Element get(long index);

  @Cpp("ElementAt(self, index) = value")
  public native @ByRef Self put(long index, Given value);

  /** Replaces all the elements. */
  public Self put(Given... values) {
    requireNonNull(values, "values");
    clear();
    for (Given value : values) push_back(value);
    return this;
  }

  @Cpp("self.push_back(value)")
  public native @ByRef Self push_back(Given value);

  public Element pop_back() {
    Element last = get(size() - 1);
    resize(size() - 1);
    return last;
  }

  @Cpp("Resize(self, size)")
  public native void resize(long size);

  @Cpp("self.clear()")
  public native void clear();

  public List<Element> toList() {
    return LongStream.range(0, size()).mapToObj(this::get).toList();
  }

  @Override
  public Iterator<Element> iterator() {
    return toList().iterator();
  }

  @Override
  String describe() {
    return toList().toString();
  }
}

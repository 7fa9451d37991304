import java.util.List;

/** For each map from strings. It takes and gives copies. */
class Map {
  public native void allocate();

  @Cpp("Find(self, key) != nullptr")
  public native boolean containsKey(String key);

  /** A key that is missing is NOT_FOUND. */
  @Cpp("ValueAt(self, key)")
  public native Element get(String key);

  @Cpp("Put(self, key, value)")
  public native @ByRef Self put(String key, Given value);

  /** In order. */
  public List<String> keys() {
    try (StringVector keys = keyVector()) {
      return keys.toList();
    }
  }

  @Cpp("Keys(self)")
  private native StringVector keyVector();
}

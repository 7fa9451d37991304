package runnel;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;

/**
 * The objects that take part in one call of C++. None is deleted before it ends, even if another
 * thread closes it. Each name is a parameter's, for errors, or null for {@code this}.
 */
final class Call implements AutoCloseable {
  private Lifetime[] used = new Lifetime[6];
  private int count;

  /** A bit for each of {@code used}. */
  private int changed;

  /** The address of an object that the call only reads. */
  long use(NativeObject object, String name) {
    if (count == used.length) used = Arrays.copyOf(used, 2 * count);
    used[count] = requireNonNull(object, name).retain(name);
    ++count;
    return object.address;
  }

  long change(NativeObject object, String name) {
    long address = use(object, name);
    changed |= 1 << (count - 1);
    return address;
  }

  /** For an object that is made for the call, and freed after it. */
  long consume(NativeObject temporary) {
    try (temporary) {
      return use(temporary, null);
    }
  }

  /** Takes over an object that the call made. */
  Reference own(long address, Type type) {
    Lifetime made = new Lifetime(address, type);
    if (type.kind() != Kind.VALUE) holdOwners(made);
    return new Reference(address, made, null);
  }

  @Override
  public void close() {
    for (int i = 0; i < count; ++i) {
      if ((changed >> i & 1) == 0) continue;
      if (used[i].type.kind() == Kind.HOLDER) holdOwners(used[i]);
      if (used[i].type.kind() == Kind.VALUE) used[i].weigh();
    }
    for (int i = 0; i < count; ++i) used[i].release();
  }

  private void holdOwners(Lifetime holder) {
    for (int i = 0; i < count; ++i) holder.holdOwnersOf(used[i]);
  }
}

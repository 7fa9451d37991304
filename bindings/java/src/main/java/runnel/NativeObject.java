package runnel;

import java.lang.ref.Cleaner;

/**
 * An object of the C++ API. It is freed when it is closed, or some time after it is dropped.
 *
 * <p>One that is a view of a part of another, such as a message's field, is closed with that.
 */
public abstract class NativeObject implements AutoCloseable {
  final long address;

  /** A view shares its parent's. */
  final Lifetime lifetime;

  private final NativeObject parent;
  private final Cleaner.Cleanable release;
  private volatile boolean closed;

  NativeObject(Reference reference) {
    address = reference.address();
    lifetime = reference.lifetime();
    parent = reference.parent();
    release = parent == null ? Collector.CLEANER.register(this, lifetime::release) : null;
  }

  /**
   * Makes every later use an {@link IllegalStateException}. The memory is freed now, or else once
   * the calls and objects that need it are gone. Any thread may call this, any number of times.
   */
  @Override
  public void close() {
    closed = true;
    if (release != null) release.clean();
  }

  public final boolean isClosed() {
    return closed || parent != null && parent.isClosed();
  }

  @Override
  public final String toString() {
    return isClosed() ? "a closed " + getClass().getSimpleName() : describe();
  }

  String describe() {
    return super.toString();
  }

  /** Keeps the C++ object alive until the lifetime is released. The name may be null. */
  final Lifetime retain(String name) {
    boolean retained = !isClosed() && lifetime.retain();
    java.lang.ref.Reference.reachabilityFence(this);
    if (retained) return lifetime;
    throw new IllegalStateException(
        "the "
            + getClass().getSimpleName()
            + (name == null ? "" : " '" + name + "'")
            + (closed ? " has been closed" : " is part of an object that has been closed"));
  }

  final Reference view(long part) {
    return new Reference(part, lifetime, this);
  }

  /** For a field that points to {@code target}, which may be null. */
  final void hold(String field, NativeObject target) {
    lifetime.hold(field, target == null ? null : target.lifetime);
  }
}

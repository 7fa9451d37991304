package runnel;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Counts the users of a C++ object, and deletes it after the last. They are its Java object, the
 * calls in progress, and the objects that point to it. Thread-safe.
 */
final class Lifetime {
  /** An object that this one points to. A later hold with the same key replaces it. */
  private record Hold(Object key, Lifetime held) {}

  final Type type;
  private final long address;
  private final AtomicInteger users = new AtomicInteger(1);
  private volatile List<Hold> holds = List.of();
  private long bytes;

  Lifetime(long address, Type type) {
    this.address = address;
    this.type = type;
    weigh();
  }

  /** False if the object has been deleted. */
  boolean retain() {
    return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  void release() {
    if (users.decrementAndGet() > 0) return;
    type.delete().accept(address);
    Collector.count(-bytes);
    for (Hold hold : holds) hold.held.release();
  }

  /** Keeps alive whatever {@code other} may have given this object a pointer to. */
  void holdOwnersOf(Lifetime other) {
    if (other == this) return;
    if (other.type.kind() == Kind.OWNER) {
      hold(other, other);
    } else {
      for (Hold hold : other.holds) hold(hold.held, hold.held);
    }
  }

  /** Keeps {@code held} alive, unless it is null, in place of what the key had. */
  void hold(Object key, Lifetime held) {
    Lifetime replaced = null;
    synchronized (this) {
      List<Hold> changed = new ArrayList<>(holds.size() + 1);
      for (Hold hold : holds) {
        if (!hold.key.equals(key)) {
          changed.add(hold);
        } else if (hold.held == held) {
          return;
        } else {
          replaced = hold.held;
        }
      }
      if (held != null && held.retain()) changed.add(new Hold(key, held));
      holds = changed;
    }
    if (replaced != null) replaced.release();
  }

  List<Lifetime> held() {
    return holds.stream().map(Hold::held).toList();
  }

  /** Tells the collector how large the object is now. */
  void weigh() {
    long before = bytes;
    bytes = type.footprint().applyAsLong(address);
    Collector.count(bytes - before);
  }
}

package runnel;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Frees the objects that are dropped without being closed.
 *
 * <p>Java collects garbage when its own heap fills, and a tensor takes almost none of that. So this
 * asks for a collection whenever the native memory is twice what survived the last one. Closing an
 * object does not lower that limit, so a loop that closes its tensors soon stops reaching it.
 */
final class Collector {
  /** Added to the limit, so that a program with few tensors never sees a collection. */
  private static final long ALLOWANCE = 256 << 20;

  /** The cleaner may itself be waiting, for a lock that the caller holds. */
  private static final int MOST_MILLISECONDS = 1000;

  private static final AtomicLong BYTES = new AtomicLong();
  private static final AtomicLong SURVIVED = new AtomicLong();

  private static Thread cleaning;
  static final Cleaner CLEANER = Cleaner.create(Collector::newThread);

  private Collector() {}

  /** Notes native memory that was allocated or, if negative, freed. */
  static void count(long change) {
    long before = BYTES.getAndAdd(change);
    if (Thread.currentThread() == cleaning) {
      SURVIVED.updateAndGet(bytes -> Math.max(0, bytes + change));
    } else if (change > 0 && before > 2 * SURVIVED.get() + ALLOWANCE) {
      SURVIVED.set(before);
      collect();
    }
  }

  /** Waits for the cleaner too, since objects can be made faster than it frees them. */
  private static void collect() {
    System.gc();
    for (int waited = 0; waited < MOST_MILLISECONDS; ++waited) {
      LockSupport.parkNanos(1_000_000);
      Thread.State state = cleaning.getState();
      if (state != Thread.State.RUNNABLE && state != Thread.State.BLOCKED) return;
    }
  }

  private static Thread newThread(Runnable work) {
    cleaning = new Thread(null, work, "Runnel cleaner", 0, false);
    cleaning.setContextClassLoader(null);
    return cleaning;
  }
}

package runnel;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Frees the objects that are dropped without being closed.
 *
 * <p>Java collects garbage when its own heap fills, and a tensor takes almost none of that. So this
 * asks for a collection whenever the native memory is twice what survived the last one. Closing an
 * object does not lower that limit, so a loop that closes its tensors soon stops reaching it.
 */
final class Collector {
  private static final class CleanerThread extends Thread {
    CleanerThread(Runnable work) {
      super(null, work, "Runnel cleaner", 0, false);
      setContextClassLoader(null);
    }
  }

  static final Cleaner CLEANER = Cleaner.create(CleanerThread::new);

  /** Added to the limit, so that a program with few tensors never sees a collection. */
  private static final long ALLOWANCE = 256 << 20;

  private static final AtomicLong BYTES = new AtomicLong();
  private static final AtomicLong SURVIVED = new AtomicLong();

  private Collector() {}

  /** Notes native memory that was allocated or, if negative, freed. */
  static void count(long change) {
    long before = BYTES.getAndAdd(change);
    if (Thread.currentThread() instanceof CleanerThread) {
      SURVIVED.updateAndGet(bytes -> Math.max(0, bytes + change));
    } else if (change > 0 && before > 2 * SURVIVED.get() + ALLOWANCE) {
      SURVIVED.set(before);
      System.gc();
    }
  }
}

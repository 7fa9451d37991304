package runnel;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;

/** An asynchronous call that has not ended. C++ knows it by a number. */
final class Completion {
  private static final Map<Long, Completion> PENDING = new ConcurrentHashMap<>();
  private static final AtomicLong NUMBERS = new AtomicLong();
  private static final Listener LISTENER = new Listener();

  static {
    Calls.SetListener(LISTENER);
  }

  private final Status status = new Status();
  private final BiConsumer<Status, Boolean> done;
  private final List<Lifetime> kept = new ArrayList<>();

  private Completion(BiConsumer<Status, Boolean> done) {
    this.done = done;
  }

  /**
   * Has {@code call} start the work, with the status for C++ to fill. What is {@code needed} until
   * the end, and all that it points to now, stays alive.
   */
  static void start(
      ObjLongConsumer<Status> call, BiConsumer<Status, Boolean> done, NativeObject... needed) {
    Completion completion = new Completion(done);
    long number = NUMBERS.incrementAndGet();
    PENDING.put(number, completion);
    try {
      for (NativeObject object : needed) {
        completion.kept.add(requireNonNull(object, "an argument is null").retain(null));
        object.lifetime.held().stream().filter(Lifetime::retain).forEach(completion.kept::add);
      }
      call.accept(completion.status, number);
    } catch (RuntimeException failure) {
      if (PENDING.remove(number) != null) completion.kept.forEach(Lifetime::release);
      throw failure;
    }
  }

  static void start(ObjLongConsumer<Status> call, Consumer<Status> done, NativeObject... needed) {
    requireNonNull(done, "done");
    start(call, (status, flag) -> done.accept(status), needed);
  }

  static void finish(long number, boolean flag) {
    PENDING.remove(number).finish(flag);
  }

  private void finish(boolean flag) {
    try {
      done.accept(status, flag);
    } catch (Throwable failure) { // Nothing may be thrown through the runtime.
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, failure);
    } finally {
      // This thread may be inside one of them, such as a manager that is cancelling.
      ForkJoinPool.commonPool().execute(() -> kept.forEach(Lifetime::release));
    }
  }
}

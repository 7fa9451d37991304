import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.function.Executable;
import runnel.*;

/** Assertions that the tests share. */
final class Checks {
  private Checks() {}

  static void assertFails(Code code, String part, Executable call) {
    StatusException failure = assertThrows(StatusException.class, call);
    assertEquals(code, failure.code(), failure.getMessage());
    assertTrue(failure.getMessage().contains(part), failure.getMessage());
  }

  static void assertRefused(Class<? extends RuntimeException> type, String part, Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  static void assertClosed(Executable call) {
    assertRefused(IllegalStateException.class, "has been closed", call);
  }

  /** Frees what has been dropped, and writes over the memory that it had. */
  static void collect() throws InterruptedException {
    System.gc();
    Thread.sleep(50);
    TensorVector litter = new TensorVector();
    for (int size = 1; size < 1 << 21; size += 1 + size / 8) {
      litter.push_back(new Tensor(DataType.DT_INT8, new TensorShape(size)));
    }
    litter.close();
  }

  static long residentMegabytes() {
    try {
      String status = Files.readString(Path.of("/proc/self/status"));
      return Long.parseLong(status.replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1")) >> 10;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}

package runnel;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.javacpp.annotation.Platform;
import org.bytedeco.javacpp.annotation.Properties;

/** How JavaCPP builds the JNI library, and how that is loaded. */
@Properties(
    @Platform(
        include = "calls.h",
        link = "runnel",
        library = "jnirunnel",
        define = "STRING_BYTES_CHARSET \"UTF-8\""))
final class Library {
  /** Unpacks the jar's libraries into JavaCPP's cache, where each finds the others beside it. */
  static {
    try {
      File folder = Loader.cacheResource(Library.class, Loader.getPlatform() + "/");
      if (folder == null)
        throw new UnsatisfiedLinkError("this jar has no library for " + Loader.getPlatform());
      System.load(new File(folder, "libjnirunnel.so").getPath());
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private Library() {}

  /** Has the class initialized. */
  static void load() {}
}

package runnel.generator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.bytedeco.javacpp.tools.ParserException;

/** Writes the Java classes for the headers, and the calls that JavaCPP then writes JNI code for. */
public final class Generator {
  private Generator() {}

  /** Takes the folders of this project, of the headers, of Runnel's build, and for the output. */
  public static void main(String[] folders) throws IOException, ParserException {
    Path sources = Path.of(folders[0], "src");
    Path build = Path.of(folders[2]);
    Path out = Path.of(folders[3]);
    Classes classes =
        new Classes(
            Headers.parse(
                sources.resolve("main/cpp/api.h"), Path.of(folders[1]), out.resolve("parsed")),
            sources.resolve("additions"));

    Path java = out.resolve("java/runnel");
    Files.createDirectories(java.resolve("ops"));
    for (NativeClass type : Api.CLASSES) {
      if (!type.name.contains("_"))
        Files.writeString(java.resolve(type.name + ".java"), classes.source(type));
    }
    Files.writeString(java.resolve("Runnel.java"), classes.source(Api.FUNCTIONS));
    String ops = Files.readString(build.resolve("include/runnel/ops.h"));
    for (Map.Entry<String, String> op : OpClass.sources(ops).entrySet()) {
      Files.writeString(java.resolve("ops/" + op.getKey() + ".java"), op.getValue());
    }

    Files.writeString(
        java.resolve("Calls.java"),
        """
        package runnel;

        import org.bytedeco.javacpp.annotation.*;

        @Properties(inherit = Library.class)
        @Namespace("runnel::java")
        final class Calls {
          static { Library.load(); }

          static native void SetListener(Listener listener);
        %s}
        """
            .formatted(classes.nativeMethods));
    Files.writeString(
        out.resolve("calls.h"),
        """
        #include "api.h"

        namespace runnel::java {
        %s}
        """
            .formatted(classes.functions));
  }
}

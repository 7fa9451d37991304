package runnel.generator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.javacpp.annotation.Platform;
import org.bytedeco.javacpp.annotation.Properties;
import org.bytedeco.javacpp.tools.Info;
import org.bytedeco.javacpp.tools.InfoMap;
import org.bytedeco.javacpp.tools.InfoMapper;
import org.bytedeco.javacpp.tools.Logger;
import org.bytedeco.javacpp.tools.Parser;
import org.bytedeco.javacpp.tools.ParserException;

/** Has JavaCPP parse the headers into declarations of native methods. */
@Properties(target = "Parsed", value = @Platform(include = "api.h"))
public final class Headers implements InfoMapper {
  /** A class as JavaCPP declares it, without those that are nested in it. */
  record ParsedClass(String base, StringBuilder members) {}

  private static final Pattern INCLUDE = Pattern.compile("#include \"(runnel/.*)\"");

  /** How the declarations start that Java cannot have, among them all that use C++20's syntax. */
  private static final Pattern GENERIC =
      Pattern.compile(
          "(?m)^ *(template <|friend |.*<=>|.*\\(.*\\bauto&* \\w+[,)]|.* Fields\\(|.* kSkipped)");

  private static final Pattern NESTING =
      Pattern.compile("class (\\w+) extends ([\\w.]+).*\\{|\".*?\"|/\\*.*?\\*/|[{}]");

  /** A pointer to a number or string is a result, and has a dollar sign after its type. */
  @Override
  public void map(InfoMap infos) {
    infos
        .put(
            new Info("std::string", "std::string_view")
                .valueTypes("String")
                .pointerTypes("String$"))
        .put(new Info("const char").valueTypes("byte").pointerTypes("String"))
        .put(new Info("int64_t").valueTypes("long").pointerTypes("long$"))
        .put(new Info("uint64_t").valueTypes("long").pointerTypes("unsigned$"))
        .put(new Info("runnel::DType").valueTypes("DataType").pointerTypes("DataType$"))
        .put(new Info("runnel::Code").valueTypes("Code").pointerTypes("Code$"))
        .put(
            new Info("std::vector<int64_t>", "std::span<const int64_t>")
                .valueTypes("long[]")
                .pointerTypes("long[]"));
    for (NativeClass type : Api.CLASSES) {
      infos.put(new Info(type.spellings.toArray(String[]::new)).pointerTypes(type.name));
    }
  }

  /** The classes of the headers that {@code root} includes, by name. Functions are in "Parsed". */
  static Map<String, ParsedClass> parse(Path root, Path include, Path work)
      throws IOException, ParserException {
    StringBuilder api = new StringBuilder();
    appendIncluded(Files.readString(root), include, new HashSet<>(), api);
    Files.createDirectories(work);
    Files.writeString(work.resolve("api.h"), withoutGenerics(api.toString()));
    Parser parser =
        new Parser(
            new Logger() {
              @Override
              public void info(String progress) {}
            },
            Loader.loadProperties(),
            "UTF-8",
            "\n");
    parser.parse(work.toFile(), new String[] {work.toString()}, Headers.class);
    return split(Files.readString(work.resolve("Parsed.java")));
  }

  private static void appendIncluded(
      String source, Path include, Set<String> seen, StringBuilder api) throws IOException {
    for (MatchResult line : INCLUDE.matcher(source).results().toList()) {
      if (!seen.add(line.group(1))) continue;
      String header = Files.readString(include.resolve(line.group(1)));
      appendIncluded(header, include, seen, api);
      // The parser would take a shared pointer to a constant for the constant.
      api.append(header.replaceAll("//.*|\\[\\[\\w+]]|(?<=shared_ptr<)const ", ""));
    }
  }

  private static String withoutGenerics(String source) {
    StringBuilder kept = new StringBuilder();
    int next = 0;
    for (Matcher generic = GENERIC.matcher(source); generic.find(next); ) {
      kept.append(source, next, generic.start());
      next = endOfDeclaration(source, generic.start());
    }
    return kept + source.substring(next);
  }

  /** The end of the first line that ends in a semicolon or a brace with no bracket left open. */
  private static int endOfDeclaration(String source, int start) {
    int depth = 0;
    char last = ' ';
    for (int i = start; ; ++i) {
      char c = source.charAt(i);
      if (c == '\n' && depth == 0 && (last == ';' || last == '}')) return i;
      if (c == '(' || c == '{') ++depth;
      if (c == ')' || c == '}') --depth;
      if (c != ' ') last = c;
    }
  }

  private static Map<String, ParsedClass> split(String source) {
    Map<String, ParsedClass> classes = new HashMap<>();
    Deque<StringBuilder> open = new ArrayDeque<>();
    open.push(new StringBuilder());
    int next = 0;
    for (MatchResult token : NESTING.matcher(source).results().toList()) {
      open.element().append(source, next, token.end());
      next = token.end();
      if (token.group(1) != null) {
        open.push(new StringBuilder());
        classes.put(token.group(1), new ParsedClass(token.group(2), open.element()));
      } else if (token.group().equals("{")) {
        open.push(open.element());
      } else if (token.group().equals("}")) {
        open.pop();
      }
    }
    return classes;
  }
}

package runnel.generator;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The Java form of a class of runnel/ops.h.
 *
 * <p>Like the C++ class, it only calls {@code Scope.AddOp}, so it needs no native code. Where the
 * C++ class converts to an {@code Output}, it is one; otherwise it is an {@code Operation}.
 */
final class OpClass {
  private static final Pattern CLASS = Pattern.compile("(?ms)^class (\\w+) \\{.*?^};");
  private static final Pattern ALIAS = Pattern.compile("using (\\w+) = (\\w+);");
  private static final Pattern CONSTRUCTOR =
      Pattern.compile(
          "Scope& scope(.*), const Attrs& attrs.*\\s+: operation\\(scope.AddOp\\((\".*?\"),"
              + " \\{(.*?)}");
  private static final Pattern PARAMETER = Pattern.compile("const (\\S+)& (\\w+)");
  private static final Pattern REQUIRED = Pattern.compile("Entry(\\(\"\\w+\", \\w+\\))");
  private static final Pattern SETTER =
      Pattern.compile("Attrs (\\w+)\\(const (\\S+)& x\\) const .*(\"\\w+\")");
  private static final Pattern OUTPUT =
      Pattern.compile("(\\w+)\\(operation(\\.output(s?)_named\\(\"\\w+\"\\))");
  private static final Map<String, String> TYPES =
      Map.of(
          "std::string",
          "String",
          "int64_t",
          "long",
          "bool",
          "boolean",
          "Input",
          "Operand",
          "PartialTensorShape",
          "TensorShape");

  /** An output of such a name gets an underscore after it. */
  private static final Set<String> INHERITED = Set.of("index", "name", "op", "type", "close");

  private final String name;
  private final String source;
  private final MatchResult constructor;
  private final List<String> parameters = new ArrayList<>(List.of("runnel.Scope scope"));
  private final List<String> arguments = new ArrayList<>(List.of("scope"));

  private OpClass(String name, String source) {
    this.name = name;
    this.source = source;
    constructor = all(CONSTRUCTOR, source).get(0);
    for (MatchResult parameter : all(PARAMETER, constructor.group(1))) {
      parameters.add(type(parameter.group(1)) + " " + parameter.group(2));
      arguments.add(parameter.group(2));
    }
  }

  /** The source of each class, by its name. */
  static Map<String, String> sources(String header) {
    Map<String, OpClass> classes = new HashMap<>();
    Map<String, String> sources = new TreeMap<>();
    for (MatchResult match : all(CLASS, header)) {
      OpClass op = new OpClass(match.group(1), match.group());
      classes.put(op.name, op);
      sources.put(op.name, op.definition());
    }
    for (MatchResult alias : all(ALIAS, header)) {
      sources.put(alias.group(1), classes.get(alias.group(2)).alias(alias.group(1)));
    }
    return sources;
  }

  private String definition() {
    boolean isOutput = source.contains("operator ::runnel::Output()");
    StringBuilder setters = new StringBuilder();
    StringBuilder members = new StringBuilder();
    for (MatchResult setter : all(SETTER, source)) {
      String head =
          "Attrs %s(%s x)".formatted(setter.group(1), type(setter.group(2)).replace("[]", "..."));
      setters.append(
          "    public %s { return new Attrs(this, %s, x); }\n".formatted(head, setter.group(3)));
      members.append(
          "  public static %s { try (Attrs none = new Attrs()) { return none.%s(x); } }\n"
              .formatted(head, setter.group(1)));
    }
    for (MatchResult output : all(OUTPUT, source)) {
      members.append(
          "  public runnel.Output%s %s%s() { try (var op = operation()) { return op%s; } }\n"
              .formatted(
                  output.group(3).isEmpty() ? "" : "Vector",
                  output.group(1),
                  INHERITED.contains(output.group(1)) ? "_" : "",
                  output.group(2)));
    }
    StringBuilder spec =
        new StringBuilder(
            "new runnel.OpSpec(%s, \"%s\").inputs(%s)"
                .formatted(constructor.group(2), name, constructor.group(3)));
    for (MatchResult attr : all(REQUIRED, source)) spec.append(".attr").append(attr.group(1));
    return """
    package runnel.ops;

    public class %1$s extends runnel.%2$s {
      public static final class Attrs extends runnel.AttrSlice {
        public Attrs() {}
        private Attrs(Attrs others, String name, Object value) { super(others, name, value); }
    %3$s  }

      public %1$s(%4$s) { super(scope, %5$s); }
      public %1$s(%4$s, Attrs attrs) { super(scope, %5$s.attrs(attrs)); }

    %6$s}
    """
        .formatted(
            name,
            isOutput ? "Output" : "Operation",
            setters,
            String.join(", ", parameters),
            spec,
            members);
  }

  private String alias(String alias) {
    return """
    package runnel.ops;

    public class %1$s extends %2$s {
      public %1$s(%3$s) { super(%4$s); }
      public %1$s(%3$s, Attrs attrs) { super(%4$s, attrs); }
    }
    """
        .formatted(alias, name, String.join(", ", parameters), String.join(", ", arguments));
  }

  private static String type(String cpp) {
    if (cpp.startsWith("std::vector<")) return type(cpp.replaceAll("std::vector<|>", "")) + "[]";
    String name = cpp.replace("::runnel::", "");
    return (name.equals(cpp) ? "" : "runnel.") + TYPES.getOrDefault(name, name);
  }

  private static List<MatchResult> all(Pattern pattern, String text) {
    return pattern.matcher(text).results().toList();
  }
}

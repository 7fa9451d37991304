package runnel.generator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import runnel.generator.Declaration.Slot;
import runnel.generator.Headers.ParsedClass;
import runnel.generator.NativeClass.Addition;

/**
 * Writes the classes of {@link Api}, each from JavaCPP's declarations and from its additions.
 *
 * <p>An addition is a file whose members a class gets: the one of its name, and the shared ones
 * that it asks for, in which {@code Self} is its name. Their native methods are declared as JavaCPP
 * would, or have a C++ expression in {@code @Cpp}, of the parameters and {@code self}.
 */
final class Classes {
  private static final Pattern IMPORT = Pattern.compile("(?m)^import .*;");
  private static final List<String> IMPORTS =
      List.of(
          "import static java.nio.charset.StandardCharsets.UTF_8;",
          "import static java.util.Objects.requireNonNull;",
          "import static java.util.Objects.requireNonNullElse;");

  private final Map<String, ParsedClass> parsed;
  private final Path additions;
  private final Set<String> imports = new TreeSet<>();
  private final Map<String, Integer> overloads = new HashMap<>();

  /** The members of the class {@code Calls}, and the C++ functions of the same names. */
  final StringBuilder nativeMethods = new StringBuilder();

  final StringBuilder functions = new StringBuilder();

  Classes(Map<String, ParsedClass> parsed, Path additions) {
    this.parsed = parsed;
    this.additions = additions;
  }

  /** The file of a class that is not nested. */
  String source(NativeClass type) throws IOException {
    imports.clear();
    imports.addAll(IMPORTS);
    String text = definition(type);
    return "package runnel;\n\n" + String.join("\n", imports) + "\n\npublic " + text;
  }

  private String definition(NativeClass type) throws IOException {
    boolean isFunctions = type.kind == NativeClass.Kind.FUNCTIONS;
    ParsedClass found = type.isContainer() ? null : parsed.get(isFunctions ? "Parsed" : type.name);
    if (found == null && !type.isContainer())
      throw new IllegalStateException("the headers have no " + type.cpp());
    StringBuilder text =
        new StringBuilder(
            isFunctions
                ? "final class %1$s {\n  private %1$s() {}\n".formatted(type.name)
                : opening(type, found == null ? null : Crossing.of(found.base())));

    Set<String> signatures = new HashSet<>();
    List<Addition> all = new ArrayList<>(type.additions);
    if (Files.exists(additions.resolve(type.name + ".java")))
      all.add(new Addition(type.name, Map.of()));
    for (Addition addition : all) text.append(added(type, addition, signatures));
    if (found != null) text.append(declared(type, found.members(), signatures));
    for (NativeClass nested : Api.CLASSES) {
      if (nested.name.startsWith(type.name + "_"))
        text.append(("\npublic static " + definition(nested)).indent(2));
    }
    return text + "}\n";
  }

  private String opening(NativeClass type, Crossing base) {
    nativeMethods.append(
        """
          static native void %1$s_delete(long self);
          static native long %1$s_footprint(long self);
        """
            .formatted(type.name));
    functions.append(
        """
        inline void %1$s_delete(jlong self) { delete At<%2$s>(self); }
        inline jlong %1$s_footprint(jlong self) { return Footprint(*At<%2$s>(self)); }
        """
            .formatted(type.name, type.cpp()));
    String delete = type.name.equals("Node") ? "node -> {}" : "Calls::" + type.name + "_delete";
    return """
    class %1$s extends %2$s%3$s {
      static final Type TYPE = new Type(Kind.%4$s, %5$s, Calls::%6$s_footprint);

      %1$s(Reference reference) {
        super(reference);
      }
    """
        .formatted(
            type.simpleName(),
            base == null ? "NativeObject" : base.java(),
            type.interfaces.isEmpty() ? "" : " implements " + String.join(", ", type.interfaces),
            type.kind,
            delete,
            type.name);
  }

  private String added(NativeClass type, Addition addition, Set<String> signatures)
      throws IOException {
    String source = Files.readString(additions.resolve(addition.file() + ".java"));
    IMPORT.matcher(source).results().map(MatchResult::group).forEach(imports::add);
    String members =
        source
            .replaceFirst("(?s).*?(?:^|\n)class \\w+ \\{(.*)}\\s*", "$1")
            .replaceAll("\\bSelf\\b", type.simpleName());
    for (Map.Entry<String, String> word : addition.words().entrySet()) {
      members = members.replaceAll("\\b" + word.getKey() + "\\b", word.getValue());
    }
    return Declaration.PATTERN
        .matcher(members)
        .replaceAll(
            match -> {
              Method method = new Method(type, Declaration.of(match), false);
              if (!method.isSupported())
                throw new IllegalStateException("unsupported: " + match.group());
              signatures.add(method.signature());
              return Matcher.quoteReplacement(bind(type, Declaration.of(match), method).strip());
            });
  }

  private String declared(NativeClass type, CharSequence members, Set<String> signatures) {
    List<Declaration> all =
        Declaration.PATTERN.matcher(members).results().map(Declaration::of).toList();
    Set<String> missing = new TreeSet<>(type.only == null ? Set.of() : type.only);
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < all.size(); ++i) {
      Declaration declaration = all.get(i);
      if (!type.has(declaration.name()) || declaration.name().equals("allocateArray")) continue;
      // A field is a getter and then a setter, which has less to say of the field's type.
      boolean isField =
          declaration.result().is("MemberGetter")
              || i + 1 < all.size() && all.get(i + 1).isSetter();
      if (declaration.isSetter()) declaration = setter(declaration, all.get(i - 1).result());
      for (Declaration overload : declaration.overloads()) {
        Method method = new Method(type, overload, isField);
        if (!method.isSupported() || !signatures.add(method.signature())) continue;
        text.append("\n  ").append(bind(type, overload, method));
        missing.remove(overload.name());
      }
    }
    if (!missing.isEmpty()) throw new IllegalStateException(type.name + " has no " + missing);
    return text.toString();
  }

  private static Declaration setter(Declaration setter, Slot field) {
    return new Declaration(
        setter.access(),
        setter.isStatic(),
        field,
        List.of(new Slot(field.marks(), field.type(), "setter")),
        null,
        null);
  }

  private String bind(NativeClass type, Declaration declaration, Method method) {
    String name = type.name + "_" + declaration.name();
    String function = name + overloads.merge(name, 1, Integer::sum);
    nativeMethods.append(method.nativeMethod(function));
    functions.append(method.cpp(function));
    return method.java(function);
  }
}

package runnel.generator;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A native method, as JavaCPP declares one.
 *
 * @param result has the method's name and annotations
 * @param expression the C++ in an addition's {@code @Cpp}, or null
 */
record Declaration(
    String access,
    boolean isStatic,
    Slot result,
    List<Slot> parameters,
    String namespace,
    String expression) {
  /** A parameter or a result, with the names of its annotations. */
  record Slot(Set<String> marks, String type, String name) {
    boolean is(String mark) {
      return marks.contains(mark);
    }

    boolean isPointer() {
      return !is("ByRef") && !is("ByVal") && !is("SharedPtr");
    }
  }

  private static final String STRING = "\"(?:[^\"\\\\]|\\\\.)*+\"";
  private static final String ANNOTATION = "@\\w+(?:\\((?:" + STRING + "|[^\")])*+\\))?\\s+";
  static final Pattern PATTERN =
      Pattern.compile(
          "((?:"
              + ANNOTATION
              + ")*)(public |protected |private |)(static |)native\\s((?:"
              + ANNOTATION
              + ")*[^(;]+)\\(([^;]*)\\);");
  private static final Pattern SLOT =
      Pattern.compile("\\s*((?:@\\w+\\s+)*)([\\w.$\\[\\]]+)\\s+(\\w+)(=?)\\s*");

  /** From a match of {@link #PATTERN}. */
  static Declaration of(MatchResult match) {
    String annotations = match.group(1);
    List<Slot> parameters = new ArrayList<>();
    for (String parameter : plain(match.group(5)).split(",")) {
      if (!parameter.isBlank()) parameters.add(slot(parameter));
    }
    return new Declaration(
        match.group(2),
        !match.group(3).isEmpty(),
        slot(plain(annotations + match.group(4))),
        parameters,
        text(annotations, "@Namespace"),
        text(annotations, "@Cpp"));
  }

  String name() {
    return result.name;
  }

  boolean isConstructor() {
    return name().equals("allocate");
  }

  boolean isSetter() {
    return parameters.size() == 1 && parameters.get(0).name.equals("setter");
  }

  /** This one, and one for each further parameter that is left to its default. */
  List<Declaration> overloads() {
    List<Declaration> overloads = new ArrayList<>(List.of(this));
    for (int n = parameters.size() - 1; n >= 0 && parameters.get(n).is("Default"); --n) {
      overloads.add(
          new Declaration(
              access, isStatic, result, parameters.subList(0, n), namespace, expression));
    }
    return overloads;
  }

  /** Annotations without their arguments, and "=" for a default. */
  private static String plain(String source) {
    return source
        .replaceAll("@Cast\\(\"const ", "@Const @Cast(\"")
        .replaceAll("\\(nullValue = ", " @Default(")
        .replaceAll("/\\*=.*?\\*/", "=")
        .replaceAll("\\((?:" + STRING + "|[^\")])*+\\)", "");
  }

  /** One whose type is not a Java name has the type "?". */
  private static Slot slot(String source) {
    Matcher match = SLOT.matcher(source);
    if (!match.matches()) return new Slot(Set.of(), "?", "");
    String marks = match.group(1).replace("@", "") + (match.group(4).isEmpty() ? "" : "Default");
    return new Slot(Set.copyOf(List.of(marks.split("\\s+"))), match.group(2), match.group(3));
  }

  /** The annotation's string, or null. */
  private static String text(String annotations, String annotation) {
    if (!annotations.contains(annotation)) return null;
    Matcher found = Pattern.compile(ANNOTATION).matcher(annotations);
    found.find(annotations.indexOf(annotation));
    return Pattern.compile(STRING)
        .matcher(found.group())
        .results()
        .map(literal -> literal.group().replaceAll("^\"|\"$", "").translateEscapes())
        .collect(Collectors.joining());
  }
}

package runnel.generator;

import static runnel.generator.NativeClass.Kind.HOLDER;
import static runnel.generator.NativeClass.Kind.OWNER;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import runnel.generator.Crossing.Inward;
import runnel.generator.Crossing.Outward;
import runnel.generator.Declaration.Slot;

/**
 * One declaration in three forms: a Java method that guards its arguments with a {@code Call}, the
 * native method that it hands their addresses to, and the C++ function that JavaCPP binds that to.
 *
 * <p>A failed Status is thrown, as is the fault that a call leaves in a Scope. A result that C++
 * writes through a pointer to a number, string or node is returned.
 */
final class Method {
  private record Result(String java, String cpp) {}

  private static final Map<String, Result> RESULTS =
      Map.of(
          "long$",
          new Result("long", "int64_t"),
          "unsigned$",
          new Result("long", "uint64_t"),
          "boolean$",
          new Result("boolean", "bool"),
          "String$",
          new Result("String", "std::string"),
          "Node",
          new Result("Node", "const Node*"));
  private static final Set<String> UNSUPPORTED =
      Set.of("StdVector", "Optional", "UniquePtr", "ByPtrPtr", "Name");

  private final NativeClass owner;
  private final Declaration declaration;
  private final boolean isField;
  private final List<Slot> inputs = new ArrayList<>();

  /** The parameter that is returned, or null. */
  private Slot output;

  /** Constants count as fields. */
  Method(NativeClass owner, Declaration declaration, boolean isField) {
    this.owner = owner;
    this.declaration = declaration;
    this.isField = isField;
    for (Slot parameter : declaration.parameters()) {
      boolean written = !parameter.type().equals("Node") || parameter.is("ByPtrPtr");
      if (throwsStatus() && written && RESULTS.containsKey(parameter.type())) {
        output = parameter;
      } else if (parameter.type().equals("Input") && !declaration.isSetter()) {
        inputs.add(new Slot(parameter.marks(), "Operand", parameter.name()));
      } else {
        inputs.add(parameter);
      }
    }
  }

  /** Whether Java has all its types, and it can be made safe. */
  boolean isSupported() {
    Slot result = declaration.result();
    if (!inputs.stream().allMatch(Method::isKnown) || !isKnown(result)) return false;
    if ((isField || declaration.isSetter()) && result.is("SharedPtr")) return false;
    if (declaration.isSetter()) return !owner.readOnly;
    // What a field points to, or a function returns, has no parent that could keep it alive.
    if (isField && resultCrossing().type() != null && result.isPointer()) return false;
    return !declaration.isStatic() || !resultCrossing().is(OWNER);
  }

  /** What tells it from the other overloads in Java. */
  String signature() {
    return declaration.name() + inputs.stream().map(slot -> crossing(slot).java()).toList();
  }

  String java(String function) {
    List<String> statements = new ArrayList<>();
    List<String> arguments = new ArrayList<>();
    if (hasSelf()) {
      boolean changes = owner.kind == HOLDER && (returnsSelf() || isVoid()) && !setsPointer();
      arguments.add("call." + (changes ? "change" : "use") + "(this, null)");
    }
    for (Slot input : inputs) {
      statements.add(named(crossing(input).in().prepared(), input));
      String passed = named(crossing(input).in().passed(), input);
      if (isChanged(input)) passed = passed.replace("call.use(", "call.change(");
      arguments.add(isNullable(input) ? input.name() + " == null ? 0 : " + passed : passed);
    }
    String call = "Calls." + function + "(" + String.join(", ", arguments) + ")";
    Outward out = outward();
    if (out.declared().equals("void")) {
      statements.add(call + ";");
      if (setsPointer()) statements.add("hold(\"" + declaration.name() + "\", setter);");
      if (returnsSelf()) statements.add("return this;");
    } else {
      statements.add("var result$ = " + call + ";");
      statements.add("return " + out.taken().replace("#", "result$") + ";");
    }
    String body =
        " {\n    try (Call call = new Call()) {\n" + lines(statements, "      ") + "    }\n  }\n";
    if (!body.contains("call.")) body = " {\n" + lines(statements, "    ") + "  }\n";

    String parameters = "(" + javaParameters() + ")";
    if (declaration.isConstructor()) {
      String names = inputs.stream().map(Slot::name).collect(Collectors.joining(", "));
      return "public %s%s { super(allocate(%s)); }\n\n  private static Reference allocate%2$s%4$s"
          .formatted(owner.simpleName(), parameters, names, body);
    }
    return declaration.access()
        + (declaration.isStatic() ? "static " : "")
        + (returnsSelf() ? owner.java() : resultCrossing().java())
        + " "
        + declaration.name()
        + parameters
        + body;
  }

  String nativeMethod(String function) {
    List<String> parameters = new ArrayList<>(hasSelf() ? List.of("long self") : List.of());
    inputs.forEach(input -> parameters.add(named(crossing(input).in().declared(), input)));
    return "  %sstatic native %s %s(%s) throws StatusException;\n"
        .formatted(
            usesJni() ? "@Raw(withEnv = true) " : "",
            outward().declared(),
            function,
            String.join(", ", parameters));
  }

  String cpp(String function) {
    List<String> parameters =
        new ArrayList<>(usesJni() ? List.of("JNIEnv* env, jclass") : List.of());
    List<String> statements = new ArrayList<>();
    if (hasSelf()) {
      parameters.add("jlong self_");
      statements.add("auto& self = *At<" + owner.cpp() + ">(self_);");
    }
    String expression = expression();
    for (Slot input : inputs) {
      Inward in = crossing(input).in();
      parameters.add(named(in.received(), input));
      String statement = named(in.named(), input);
      statements.add(isPointer(input) ? statement.replace("*At<", "At<") : statement);
      if (input.type().equals("Scope"))
        expression = "Checked(" + input.name() + ", " + expression + ")";
    }
    if (output != null)
      statements.add(RESULTS.get(output.type()).cpp + " " + output.name() + "{};");
    if (throwsStatus()) expression = "ThrowIfFailed(" + expression + ")";
    if (output != null || returnsSelf()) statements.add(expression + ";");
    if (!returnsSelf()) {
      String result = output == null ? expression : output.name();
      statements.add("return " + outward().returned().replace("#", result) + ";");
    }
    return "inline auto %s(%s) {\n%s}\n"
        .formatted(function, String.join(", ", parameters), lines(statements, "  "));
  }

  private String expression() {
    if (declaration.expression() != null) return declaration.expression();
    String arguments =
        declaration.parameters().stream().map(this::argument).collect(Collectors.joining(", "));
    if (declaration.isConstructor())
      return "std::make_unique<" + owner.cpp() + ">(" + arguments + ")";
    String scope = declaration.namespace() == null ? owner.cpp() : declaration.namespace();
    String member = (hasSelf() ? "self." : scope + "::") + declaration.name();
    if (declaration.isSetter()) return member + " = " + arguments;
    return isField ? member : member + "(" + arguments + ")";
  }

  private String argument(Slot parameter) {
    if (parameter.equals(output)) return "&" + parameter.name();
    return parameter.is("SharedPtr") ? "Unowned(" + parameter.name() + ")" : parameter.name();
  }

  private Outward outward() {
    if (declaration.isConstructor())
      return new Outward("New<" + owner.cpp() + ">(#)", "long", "call.own(#, TYPE)");
    Crossing result = returnsSelf() ? Crossing.of("void") : resultCrossing();
    if (isField && !owner.readOnly && result.type() != null)
      return new Outward("Address(#)", "long", "new " + result.java() + "(view(#))");
    return result.out();
  }

  private Crossing resultCrossing() {
    if (output != null) return Crossing.of(RESULTS.get(output.type()).java);
    return Crossing.of(throwsStatus() ? "void" : declaration.result().type());
  }

  private String javaParameters() {
    return inputs.stream()
        .map(slot -> crossing(slot).java() + " " + slot.name())
        .collect(Collectors.joining(", "))
        .replaceAll("long\\[] (\\w+)$", declaration.isConstructor() ? "long... $1" : "$0");
  }

  private boolean hasSelf() {
    return !declaration.isStatic() && !declaration.isConstructor();
  }

  private boolean isVoid() {
    return declaration.result().type().equals("void");
  }

  private boolean throwsStatus() {
    return declaration.result().type().equals("Status") && declaration.result().is("ByVal");
  }

  private boolean returnsSelf() {
    Slot result = declaration.result();
    return declaration.isSetter()
        || result.is("ByRef") && !result.is("Const") && crossing(result).type() == owner;
  }

  private boolean setsPointer() {
    return declaration.isSetter() && isPointer(inputs.get(0));
  }

  private boolean usesJni() {
    return declaration.expression() != null && declaration.expression().matches(".*\\benv\\b.*");
  }

  /** JavaCPP's setters do not say so; their getters do. */
  private boolean isPointer(Slot input) {
    Slot slot = declaration.isSetter() ? declaration.result() : input;
    return crossing(input).type() != null && declaration.expression() == null && slot.isPointer();
  }

  private boolean isNullable(Slot input) {
    return input.is("Nullable")
        || isPointer(input)
            && (input.is("Default")
                || declaration.isSetter()
                || Api.NULLABLE.contains(input.name()));
  }

  private boolean isChanged(Slot input) {
    if (declaration.isSetter() || input.is("Const") || input.is("ByVal")) return false;
    return input.is("ByRef") || isPointer(input);
  }

  private static boolean isKnown(Slot slot) {
    return crossing(slot) != null && slot.marks().stream().noneMatch(UNSUPPORTED::contains);
  }

  private static Crossing crossing(Slot slot) {
    return Crossing.of(slot.type());
  }

  private static String named(String text, Slot slot) {
    return text.replace("#", slot.name());
  }

  private static String lines(List<String> statements, String indent) {
    return statements.stream()
        .filter(statement -> !statement.isEmpty())
        .map(statement -> indent + statement + "\n")
        .collect(Collectors.joining());
  }
}

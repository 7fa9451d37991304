package runnel.generator;

import java.util.HashMap;
import java.util.Map;

/**
 * How values of one Java type pass between Java and C++.
 *
 * <p>In the texts, {@code #} stands for a parameter's name, or for a result.
 */
record Crossing(String java, Inward in, Outward out, NativeClass type) {
  /**
   * @param prepared a Java statement before the call
   * @param passed the native method's arguments
   * @param declared its parameters
   * @param received the C++ function's parameters
   * @param named a C++ statement that gives the value its name
   */
  record Inward(String prepared, String passed, String declared, String received, String named) {}

  /**
   * @param returned what the C++ function returns
   * @param declared the native method's type
   * @param taken what the Java method returns
   */
  record Outward(String returned, String declared, String taken) {}

  private static final Map<String, Crossing> ALL = new HashMap<>();

  static {
    primitive("boolean", "bool");
    primitive("int", "int");
    primitive("long", "int64_t");
    primitive("float", "float");
    primitive("double", "double");
    add("void", null, new Outward("#", "void", "#"));
    numbered("DataType", "DType");
    numbered("Code", "Code");
    add(
        "String",
        array("byte", "requireNonNull(#, \"#\").getBytes(UTF_8)", "Text"),
        new Outward("std::string(#)", "@StdString byte[]", "new String(#, UTF_8)"));
    add(
        "byte[]",
        array("byte", "requireNonNull(#, \"#\")", "Bytes"),
        new Outward("std::string(#)", "@StdString byte[]", "#"));
    add(
        "long[]",
        array("long", "requireNonNull(#, \"#\")", "Longs"),
        new Outward("ToLongs(#)", "@StdVector long[]", "requireNonNullElse(#, new long[0])"));
    // For additions that use JNI themselves, through `env`.
    add(
        "Object",
        new Inward("", "#", "@Raw Object #", "jobject #", ""),
        new Outward("#", "Object", "#"));

    for (NativeClass type : Api.CLASSES) {
      // Java has no nodes of its own, and C++ takes them by pointer.
      boolean node = type.name.equals("Node");
      String named = "auto&& # = " + (node ? "" : "*") + "At<" + type.cpp() + ">(#_);";
      String returned =
          node || type.kind == NativeClass.Kind.OWNER ? "Address(#)" : "New<" + type.cpp() + ">(#)";
      String made =
          type.kind == NativeClass.Kind.OWNER ? "view(#)" : "call.own(#, " + type.java() + ".TYPE)";
      ALL.put(
          type.name,
          new Crossing(
              type.java(),
              new Inward("", "call.use(#, \"#\")", "long #", "jlong #_", named),
              new Outward(
                  returned, "long", "# == 0 ? null : new " + type.java() + "(" + made + ")"),
              type));
    }
    converted("Operand", "Operand", "Input", "requireNonNull(#, \"#\").asInput()");
    converted("Attribute", "Object", "AttrValue", "AttrValue.of(#)");
  }

  /** Null if Java lacks the type. */
  static Crossing of(String java) {
    return ALL.get(java.replace("...", "[]").replace('.', '_'));
  }

  boolean is(NativeClass.Kind kind) {
    return type != null && type.kind == kind;
  }

  private static void add(String java, Inward in, Outward out) {
    ALL.put(java, new Crossing(java, in, out, null));
  }

  private static void primitive(String java, String cpp) {
    add(java, new Inward("", "#", java + " #", cpp + " #", ""), new Outward("#", java, "#"));
  }

  private static void numbered(String java, String cpp) {
    String named = "const auto # = static_cast<" + cpp + ">(#_);";
    add(
        java,
        new Inward("", "requireNonNull(#, \"#\").number()", "int #", "int #_", named),
        new Outward("static_cast<int>(#)", "int", java + ".of(#)"));
  }

  /** A parameter of the type {@code java}, from which a {@code type} is made for the call. */
  private static void converted(String name, String java, String type, String conversion) {
    Inward in = ALL.get(type).in;
    Inward made =
        new Inward("", "call.consume(" + conversion + ")", in.declared, in.received, in.named);
    ALL.put(name, new Crossing(java, made, null, null));
  }

  private static Inward array(String element, String elements, String reader) {
    String cpp = element.equals("byte") ? "jbyte" : "jlong";
    return new Inward(
        element + "[] #$ = " + elements + ";",
        "#$, #$.length",
        "@Const " + element + "[] #, int #$",
        "const " + cpp + "* #_, int #_size",
        "const auto # = " + reader + "(#_, #_size);");
  }
}

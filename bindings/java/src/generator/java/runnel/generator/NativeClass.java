package runnel.generator;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A C++ type, and the Java class for it. */
final class NativeClass {
  enum Kind {
    VALUE,
    HOLDER,
    OWNER,
    FUNCTIONS
  }

  /** A file of src/additions whose members the class gets, with some of their words replaced. */
  record Addition(String file, Map<String, String> words) {}

  final Kind kind;

  /** The type, and then those that it converts to. */
  final List<String> spellings;

  /** With an underscore after the class that it is nested in. */
  String name;

  final List<String> interfaces = new ArrayList<>();
  boolean readOnly;
  final List<Addition> additions = new ArrayList<>();
  Set<String> only;
  Set<String> without = Set.of();

  private NativeClass(Kind kind, String... spellings) {
    this.kind = kind;
    this.spellings =
        spellings[0].contains("<") ? List.of(spellings) : List.of("runnel::" + spellings[0]);
    name = spellings[0].replace("::", "_");
  }

  static NativeClass value(String... spellings) {
    return new NativeClass(Kind.VALUE, spellings);
  }

  static NativeClass holder(String... spellings) {
    return new NativeClass(Kind.HOLDER, spellings);
  }

  static NativeClass owner(String... spellings) {
    return new NativeClass(Kind.OWNER, spellings);
  }

  static NativeClass functions(String name) {
    return new NativeClass(Kind.FUNCTIONS, name);
  }

  NativeClass as(String javaName) {
    name = javaName;
    return this;
  }

  NativeClass implementing(String javaInterface) {
    interfaces.add(javaInterface);
    return this;
  }

  /** Its fields are read as copies, and cannot be set. */
  NativeClass readOnly() {
    readOnly = true;
    return this;
  }

  /** The names have spaces between them. JavaCPP's name for a constructor is "allocate". */
  NativeClass only(String members) {
    only = Set.of(members.split(" "));
    return this;
  }

  NativeClass without(String members) {
    without = Set.of(members.split(" "));
    return this;
  }

  NativeClass with(String addition) {
    additions.add(new Addition(addition, Map.of()));
    return this;
  }

  NativeClass vectorOf(String element) {
    return container("Vector", element).implementing("Iterable<" + element + ">");
  }

  NativeClass mapTo(String element) {
    return container("Map", element);
  }

  private NativeClass container(String addition, String element) {
    String given =
        switch (element) {
          case "Input" -> "Operand";
          case "Integer" -> "int";
          default -> element;
        };
    String taken = element.equals("Integer") ? "int" : element;
    additions.add(new Addition(addition, Map.of("Element", taken, "Given", given)));
    return as(element.substring(element.indexOf('.') + 1) + addition);
  }

  /** Such a class has only its additions. */
  boolean isContainer() {
    return cpp().contains("<");
  }

  boolean has(String member) {
    return !without.contains(member) && (only == null || only.contains(member));
  }

  String cpp() {
    return spellings.get(0);
  }

  /** As other classes refer to it. */
  String java() {
    return name.replace('_', '.');
  }

  String simpleName() {
    return name.substring(name.indexOf('_') + 1);
  }
}

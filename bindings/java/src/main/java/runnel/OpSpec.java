package runnel;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;

/** A node that is yet to be added. The classes of {@code runnel.ops} each make one. */
public final class OpSpec {
  private final String op;
  private final String name;

  private final Map<String, Object> required = new LinkedHashMap<>();
  private Argument[] inputs = {};
  private AttrSlice attrs;

  /** The node gets {@code name} unless its scope has one for it. */
  public OpSpec(String op, String name) {
    this.op = op;
    this.name = name;
  }

  public OpSpec attrs(AttrSlice optional) {
    attrs = requireNonNull(optional, "attrs");
    return this;
  }

  public OpSpec inputs(Argument... arguments) {
    inputs = requireNonNull(arguments, "arguments");
    return this;
  }

  /** The value is one that {@link AttrValue#of} takes. */
  public OpSpec attr(String attr, Object value) {
    required.put(attr, value);
    return this;
  }

  Operation addTo(Scope scope) {
    requireNonNull(scope, "scope");
    try (InputList flat = new InputList();
        AttrValueMap map = attrs == null ? new AttrValueMap() : attrs.map()) {
      long[] lengths = new long[inputs.length];
      for (int i = 0; i < inputs.length; ++i) {
        if (requireNonNull(inputs[i], "an input of " + op) instanceof InputList list) {
          long before = flat.size();
          lengths[i] = flat.append(list).size() - before;
        } else {
          lengths[i] = -1;
          flat.push_back((Operand) inputs[i]);
        }
      }
      required.forEach(
          (attr, value) -> {
            try (AttrValue converted = AttrValue.of(requireNonNull(value, attr))) {
              map.put(attr, converted);
            }
          });
      return scope.add(op, flat, lengths, map, name);
    }
  }
}

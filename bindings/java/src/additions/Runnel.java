/** The functions of the namespaces runnel, runnel::tensor and runnel::ops. */
class Runnel {
  /** A constant of a Tensor, or of what Tensor.of() takes. */
  public static Output Const(Scope scope, Object value) {
    try (Tensor tensor = value instanceof Tensor given ? new Tensor(given) : Tensor.of(value)) {
      return requireNonNull(scope, "scope").AsOutput(tensor);
    }
  }

  public static Session NewSession(SessionOptions options) {
    return new Session(options);
  }

  /** The bundle must not have a model yet. */
  @Cpp("LoadOnce(session_options, run_options, folder, tags, bundle)")
  public static native @ByVal Status LoadSavedModel(
      SessionOptions session_options,
      RunOptions run_options,
      String folder,
      StringVector tags,
      SavedModelBundle bundle);

  /** After a fault, a node is null, and GraphDefBuilder.ToGraphDef() throws. */
  @Cpp("ops::UnaryOp(op, input, options)")
  public static native Node UnaryOp(
      String op, @Nullable Node input, GraphDefBuilder.Options options);

  @Cpp("ops::BinaryOp(op, a, b, options)")
  public static native Node BinaryOp(
      String op, @Nullable Node a, @Nullable Node b, GraphDefBuilder.Options options);

  /** Leaves an attribute of the same name as it is. */
  @Cpp("AddNodeAttr(name, value, &node)")
  public static native void AddNodeAttr(String name, Attribute value, NodeDef node);

  @Cpp("AttrOf(attrs, name)")
  public static native AttrValue GetNodeAttr(AttrSlice attrs, String name);

  @Cpp("AttrOf(node, name)")
  public static native AttrValue GetNodeAttr(NodeDef node, String name);
}

package runnel;

import static java.util.Objects.requireNonNull;

import java.util.AbstractMap;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** A SavedModel, whose signatures are called by the names of their inputs. Thread-safe. */
public final class SavedModel implements AutoCloseable {
  /** The results of a call, by name. Closing it closes them. */
  public static final class Outputs extends AbstractMap<String, Tensor> implements AutoCloseable {
    private final Map<String, Tensor> tensors = new LinkedHashMap<>();

    private Outputs() {}

    @Override
    public Set<Entry<String, Tensor>> entrySet() {
      return Collections.unmodifiableMap(tensors).entrySet();
    }

    @Override
    public Tensor get(Object name) {
      return tensors.get(name);
    }

    @Override
    public void close() {
      tensors.values().forEach(Tensor::close);
    }
  }

  /** A signature, with its names in the order of the callable's feeds and fetches. */
  private record Callable(long handle, List<String> inputs, List<String> outputs) {}

  private final SavedModelBundle bundle = new SavedModelBundle();
  private final Session session;
  private final Map<String, Callable> callables = new ConcurrentHashMap<>();

  /** Loads the meta graph that has the tags; with none, the one for serving. */
  public SavedModel(String folder, String... tags) {
    this(folder, new SessionOptions(), tags);
  }

  public SavedModel(String folder, SessionOptions options, String... tags) {
    try (RunOptions run = new RunOptions();
        StringVector names =
            tags.length > 0
                ? new StringVector(tags)
                : new StringVector(Runnel.kSavedModelTagServe())) {
      Runnel.LoadSavedModel(options, run, folder, names, bundle);
    }
    session = bundle.GetSession();
  }

  /** Has the signatures and the session. It is closed with the model. */
  public SavedModelBundle bundle() {
    return bundle;
  }

  /** Calls the signature "serving_default". */
  public Outputs run(Map<String, Tensor> inputs) {
    return run("serving_default", inputs);
  }

  public Outputs run(String signature, Map<String, Tensor> inputs) {
    Callable callable =
        callables.computeIfAbsent(requireNonNull(signature, "signature"), this::prepare);
    if (requireNonNull(inputs, "inputs").size() != callable.inputs.size()
        || !inputs.keySet().containsAll(callable.inputs)) {
      throw new StatusException(
          Code.INVALID_ARGUMENT,
          "the signature '"
              + signature
              + "' takes "
              + callable.inputs
              + ", not "
              + inputs.keySet());
    }
    try (TensorVector tensors = new TensorVector()) {
      for (String name : callable.inputs) tensors.push_back(requireNonNull(inputs.get(name), name));
      session.RunCallable(callable.handle, tensors, tensors, null);
      Outputs outputs = new Outputs();
      for (String name : callable.outputs)
        outputs.tensors.put(name, tensors.get(outputs.tensors.size()));
      return outputs;
    }
  }

  @Override
  public void close() {
    bundle.close();
  }

  private Callable prepare(String name) {
    try (SignatureDefMap signatures = bundle.GetSignatures()) {
      if (!signatures.containsKey(name)) {
        throw new StatusException(
            Code.NOT_FOUND,
            "the model has no signature '" + name + "'; it has " + signatures.keys());
      }
      try (SignatureDef signature = signatures.get(name);
          CallableOptions options = new CallableOptions()) {
        Map<String, String> inputs = tensorNames(signature.inputs());
        Map<String, String> outputs = tensorNames(signature.outputs());
        inputs.values().forEach(options.feed()::push_back);
        outputs.values().forEach(options.fetch()::push_back);
        return new Callable(
            session.MakeCallable(options),
            List.copyOf(inputs.keySet()),
            List.copyOf(outputs.keySet()));
      }
    }
  }

  private static Map<String, String> tensorNames(TensorInfoMap infos) {
    Map<String, String> names = new TreeMap<>();
    for (String key : infos.keys()) {
      try (TensorInfo info = infos.get(key)) {
        if (info.name().isEmpty()) {
          throw new StatusException(
              Code.UNIMPLEMENTED, "'" + key + "' is sparse or ragged, which is not supported");
        }
        names.put(key, info.name());
      }
    }
    return names;
  }
}

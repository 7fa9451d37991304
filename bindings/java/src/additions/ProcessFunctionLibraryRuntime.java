import java.util.function.Consumer;

class ProcessFunctionLibraryRuntime {
  /** Leave {@code received} alone until {@code done} is called. */
  public static void ReceiveTensorsAsync(
      String source_device,
      String target_device,
      String key_prefix,
      long src_incarnation,
      long num_tensors,
      Rendezvous rendezvous,
      TensorVector received,
      Consumer<Status> done) {
    Completion.start(
        (status, number) ->
            receive(
                source_device,
                target_device,
                key_prefix,
                src_incarnation,
                num_tensors,
                rendezvous,
                received,
                number,
                status),
        done,
        received);
  }

  @Cpp(
      "ProcessFunctionLibraryRuntime::ReceiveTensorsAsync(source, target, prefix, incarnation, "
          + "count, &rendezvous, &received, Done(number, status))")
  private static native void receive(
      String source,
      String target,
      String prefix,
      long incarnation,
      long count,
      Rendezvous rendezvous,
      TensorVector received,
      long number,
      Status status);
}

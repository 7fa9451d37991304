import java.util.function.Consumer;

/** Leave {@code rets} and {@code frame} alone until {@code done} is called. */
class FunctionLibraryRuntime {
  public void Run(
      FunctionLibraryRuntime.Options options,
      long handle,
      TensorVector args,
      TensorVector rets,
      Consumer<Status> done) {
    Completion.start(
        (status, number) -> start(options, handle, args, rets, number, status),
        done,
        this,
        options,
        rets);
  }

  public void Run(
      FunctionLibraryRuntime.Options options,
      long handle,
      FunctionCallFrame frame,
      Consumer<Status> done) {
    Completion.start(
        (status, number) -> start(options, handle, frame, number, status),
        done,
        this,
        options,
        frame);
  }

  @Cpp("self.Run(options, handle, args, &rets, Done(number, status))")
  private native void start(
      FunctionLibraryRuntime.Options options,
      long handle,
      TensorVector args,
      TensorVector rets,
      long number,
      Status status);

  @Cpp("self.Run(options, handle, &frame, Done(number, status))")
  private native void start(
      FunctionLibraryRuntime.Options options,
      long handle,
      FunctionCallFrame frame,
      long number,
      Status status);
}

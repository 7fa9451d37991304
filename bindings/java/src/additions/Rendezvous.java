class Rendezvous {
  /** Is given the status and the value, which are its own. */
  public interface DoneCallback {
    void accept(Status status, Tensor value, boolean is_dead);
  }

  /** Waits for a value, and returns whether it is dead. */
  public boolean Recv(Rendezvous.ParsedKey key, Rendezvous.Args args, Tensor value) {
    return Recv(key, args, value, 0);
  }

  /** For at most that long, if it is positive. */
  @Cpp("self.Recv(key, args, &value, &is_dead, timeout_ms)")
  public native @ByVal Status Recv(
      Rendezvous.ParsedKey key,
      Rendezvous.Args args,
      @ByRef Tensor value,
      boolean$ is_dead,
      long timeout_ms);

  /** Calls {@code done} now if the value is there, and else on the thread that sends or cancels. */
  public void RecvAsync(Rendezvous.ParsedKey key, Rendezvous.Args args, DoneCallback done) {
    requireNonNull(done, "done");
    Tensor value = new Tensor();
    Completion.start(
        (status, call) -> receive(key, args, call, status, value),
        (status, is_dead) -> done.accept(status, value, is_dead),
        args);
  }

  @Cpp("self.RecvAsync(key, args, Received(number, status, value))")
  private native void receive(
      Rendezvous.ParsedKey key, Rendezvous.Args args, long number, Status status, Tensor value);
}

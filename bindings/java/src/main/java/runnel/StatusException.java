package runnel;

/** A call failed. The message is the runtime's. */
public final class StatusException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Code code;

  public StatusException(Code code, String message) {
    super(message);
    this.code = code;
  }

  /** For JavaCPP, from the code's number, a colon and the message. */
  StatusException(String text) {
    this(Code.of(Integer.parseInt(text.split(":", 2)[0])), text.split(":", 2)[1]);
  }

  public Code code() {
    return code;
  }

  @Override
  public String toString() {
    return getClass().getName() + ": " + code + ": " + getMessage();
  }
}

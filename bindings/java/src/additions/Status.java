/** A method that gives a Status in C++ throws it in Java; callbacks and scopes still give one. */
class Status {
  public void throwIfFailed() {
    if (!ok()) throw new StatusException(code(), message());
  }

  @Override
  String describe() {
    return ToString();
  }
}

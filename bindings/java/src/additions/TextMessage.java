/** For each message that can be read from protobuf's text form. */
class TextMessage {
  @Cpp("ParseFromText(text, &self)")
  public native @ByVal Status ParseFromText(String text);
}

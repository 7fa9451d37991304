/** For each message that can be read from and written as protobuf's binary form. */
class Message {
  @Cpp("SerializeAsString(self)")
  public native byte[] SerializeAsString();

  @Cpp("ParseFromString(bytes, &self)")
  public native @ByVal Status ParseFromString(byte[] bytes);
}

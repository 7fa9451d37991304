class Input {
  @Override
  @Cpp("self")
  public native Input asInput();
}

class RunOptions {
  public static final int NO_TRACE = 0;
  public static final int SOFTWARE_TRACE = 1;
  public static final int HARDWARE_TRACE = 2;
  public static final int FULL_TRACE = 3;

  @Cpp("static_cast<int>(self.trace_level)")
  public native int trace_level();

  @Cpp("self.trace_level = RunOptions::TraceLevel{level}")
  public native @ByRef Self trace_level(int level);
}

class FunctionDefLibrary {
  @Cpp("self.function.push_back(ToLazy(function))")
  public native @ByRef Self add_function(FunctionDef function);
}

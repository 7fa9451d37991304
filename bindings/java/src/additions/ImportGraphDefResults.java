class ImportGraphDefResults {
  @Cpp("OutputList(self.return_tensors.begin(), self.return_tensors.end())")
  public native OutputVector return_tensors();
}

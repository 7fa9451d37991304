class TensorInfo {
  @Cpp("self.tensor_shape ? ToShape(*self.tensor_shape) : Shape::Unknown()")
  public native PartialTensorShape tensor_shape();
}

# frozen_string_literal: true

require_relative "tensorflow/library"
require_relative "tensorflow/status"
require_relative "tensorflow/handle"
require_relative "tensorflow/dtype"
require_relative "tensorflow/storage"
require_relative "tensorflow/conversion"
require_relative "tensorflow/numo_arrays"
require_relative "tensorflow/attributes"
require_relative "tensorflow/runner"
require_relative "tensorflow/op"
require_relative "tensorflow/generated"
require_relative "tensorflow/operators"
require_relative "tensorflow/tensor"
require_relative "tensorflow/variable"
require_relative "tensorflow/signature"
require_relative "tensorflow/model"

# Runs TensorFlow's models and ops on Runnel. Each op is a method of this module.
module TensorFlow
  extend Ops

  def self.constant(value, dtype: nil, shape: nil) = Tensor.new(value, dtype:, shape:)

  # The TensorFlow release whose behaviour the library matches.
  def self.library_version = Library.TF_Version

  # Takes a serialized FunctionDef, which the attributes of ops may then name.
  def self.add_function(definition)
    bytes = definition.to_str
    Status.check { Library.TFE_ContextAddFunctionDef(Op::CONTEXT, bytes, bytes.bytesize, _1) }
  end

  private_constant :Attributes, :Conversion, :DType, :Handle, :Library, :NumoArrays, :Op, :Runner,
                   :Status, :Storage
end

Tf = TensorFlow

# frozen_string_literal: true

module TensorFlow
  # Between tensors and Numo's arrays. Numo is optional, and only `from_tensor` loads it.
  module NumoArrays
    CLASSES = {
      float32: "SFloat", float64: "DFloat", complex64: "SComplex", complex128: "DComplex",
      int8: "Int8", int16: "Int16", int32: "Int32", int64: "Int64",
      uint8: "UInt8", uint16: "UInt16", uint32: "UInt32", uint64: "UInt64", bool: "Bit"
    }.freeze
    # Each of these kinds holds the values of those before it.
    KINDS = %i[integer float complex].freeze

    class << self
      def ===(value) = defined?(::Numo::NArray) ? value.is_a?(::Numo::NArray) : false

      def dtype_of(array) = binary_dtype(array) || Conversion.infer(array.to_a)

      def to_tensor(array, dtype)
        own = binary_dtype(array)
        if own.nil? || array.empty?
          return Tensor.new(array.empty? ? [] : array.to_a, dtype: dtype || own, shape: array.shape)
        end

        bytes = (own == :bool ? ::Numo::UInt8.cast(array) : array).to_binary
        tensor = Storage.from_bytes(bytes, DType[own], array.shape)
        bytes.clear
        return tensor if dtype.nil? || dtype == own

        check_cast(array, DType[own], DType[dtype])
        tensor.cast(dtype)
      end

      def from_tensor(tensor)
        require "numo/narray"
        type = DType[tensor.dtype]
        return from_tensor(tensor.cast(:float32)) if type.half?

        array_class = ::Numo.const_get(CLASSES[type.name] || CLASSES[type.scalar] || "RObject")
        array = array_class.new(*tensor.shape)
        return array if tensor.size.zero?
        return array.store(tensor.value) if array.is_a?(::Numo::RObject)
        return array.store(from_tensor(tensor.cast(:uint8))) if type.kind == :bool

        # Numo shares a frozen string until the array is written to.
        array.store_binary(tensor.to_binary.freeze)
        array
      end

      private

      def binary_dtype(array) = CLASSES.find { |_, name| array.is_a?(::Numo.const_get(name)) }&.first

      def check_cast(array, from, to)
        unless KINDS.drop_while { _1 != from.kind }.include?(to.kind)
          raise TypeError, "cannot convert a #{array.class} to #{to}"
        end

        Conversion.check_range(array.minmax, to) if to.range
      end
    end
  end
end

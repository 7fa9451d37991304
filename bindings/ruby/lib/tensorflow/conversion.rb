# frozen_string_literal: true

module TensorFlow
  # Between tensors and Ruby's scalars and nested Arrays. A value is never truncated or wrapped to
  # fit a dtype; a float is rounded.
  module Conversion
    MAX_RANK = 254
    # Values that would have different dtypes, and must share one, get the last.
    WIDENING = %i[int32 int64 uint64 float32 complex128].freeze

    class << self
      # `value` itself if it is a tensor. `dtype` is canonical, or nil.
      def tensor(value, dtype = nil)
        case value
        when Operators
          return value.to_tensor if dtype.nil? || value.dtype == dtype || value.dtype.nil?

          raise TypeError, "expected #{dtype}, got a tensor of #{value.dtype}; use cast"
        when NumoArrays then NumoArrays.to_tensor(value, dtype)
        else from_ruby(value, dtype)
        end
      end

      # The one dtype for several values. A tensor among them decides; or else `preferred` does, if
      # they are small whole numbers or there are none.
      def infer(values, preferred = nil)
        elements = values.flatten
        typed = elements.find { _1.is_a?(Operators) }
        return typed.dtype if typed
        return preferred || :float32 if elements.empty?

        dtype = natural_dtype(elements)
        dtype == :int32 && preferred ? preferred : dtype
      end

      # The elements in Arrays of this shape.
      def nest(elements, shape)
        return elements.first if shape.empty?

        (shape.size - 1).downto(1) do |axis|
          length = shape[axis]
          elements = Array.new(shape.take(axis).inject(:*)) { elements[_1 * length, length] }
        end
        elements
      end

      def check_range(extremes, type)
        outlier = extremes.find { !type.range.cover?(_1) }
        raise RangeError, "#{outlier} does not fit in #{type}" if outlier
      end

      private

      def from_ruby(value, dtype)
        return Storage.from_elements([value], DType[dtype], []) if dtype == :float32 && value.is_a?(Float)

        shape = shape_of(value)
        elements = flatten(value, shape)
        return stack(value, dtype) if elements.nil? || composite?(elements.first)

        type = DType[dtype || infer([elements])]
        return stack(value, dtype, elements, type) unless fit?(elements, type)

        check_range(elements.minmax, type) if type.range && !elements.empty?
        Storage.from_elements(elements, type, shape)
      end

      # As the first element at each depth has it.
      def shape_of(value)
        shape = []
        while value.is_a?(Array)
          raise ArgumentError, "a tensor has at most #{MAX_RANK} axes" if shape.size == MAX_RANK

          shape << value.size
          value = value.first
        end
        shape
      end

      # nil if the value does not have that shape.
      def flatten(value, shape)
        shape.inject([value]) do |rows, length|
          return nil unless rows.all? { _1.is_a?(Array) && _1.size == length }

          rows.size == 1 ? rows.first : rows.flatten(1)
        end
      end

      def composite?(value) = value.is_a?(Operators) || NumoArrays === value

      def fit?(elements, type)
        case type.kind
        when :float then elements.all?(Float) || elements.all? { _1.is_a?(Numeric) && _1.real? }
        when :integer then elements.all?(Integer)
        when :complex then elements.all?(Numeric)
        when :bool then elements.all? { true.equal?(_1) || false.equal?(_1) }
        when :string then elements.all?(String)
        else raise TypeError, "a #{type} tensor cannot be made from Ruby values"
        end
      end

      # An Array that is not a block of fitting scalars has tensors in it, or else is at fault.
      def stack(value, dtype, elements = nil, type = nil)
        if value.is_a?(Array) && value.flatten.any? { composite?(_1) }
          dtype ||= infer(value)
          return Ops.pack(value.map { tensor(_1, dtype) })
        end
        raise ArgumentError, "the Array's rows differ in length" if elements.nil? || elements.any?(Array)

        misfit = elements[elements.index { !fit?([_1], type) }]
        raise TypeError, "cannot convert #{misfit.inspect[0, 60]} to #{type}"
      end

      def natural_dtype(elements)
        return :float32 if elements.all?(Float)
        return integer_dtype(*elements.minmax) if elements.all?(Integer)

        dtypes = elements.map { element_dtype(_1) }.uniq
        (dtypes - WIDENING).first || dtypes.max_by { WIDENING.index(_1) }
      end

      def integer_dtype(least, most)
        return :uint64 if most.bit_length > 63 && least >= 0

        least.bit_length < 32 && most.bit_length < 32 ? :int32 : :int64
      end

      def element_dtype(element)
        case element
        when Integer then integer_dtype(element, element)
        when Complex then :complex128
        when Numeric then :float32
        when true, false then :bool
        when String then :string
        when NumoArrays then NumoArrays.dtype_of(element)
        else raise TypeError, "cannot convert #{element.inspect[0, 60]} to a tensor"
        end
      end
    end
  end
end

# frozen_string_literal: true

module TensorFlow
  # What a Tensor and a Variable have in common. Each operator gives a new tensor. It needs `dtype`
  # and `to_tensor`.
  module Operators
    def +(other) = Ops.add(self, operand(other))
    def -(other) = Ops.sub(self, operand(other))
    def *(other) = Ops.mul(self, operand(other))
    # As in Ruby, integers round down.
    def /(other) = DType[dtype].range ? Ops.floor_div(self, operand(other)) : Ops.real_div(self, operand(other))
    def %(other) = Ops.floor_mod(self, operand(other))
    def **(other) = Ops.pow(self, operand(other))
    def -@ = Ops.neg(self)

    def <(other) = Ops.less(self, operand(other))
    def <=(other) = Ops.less_equal(self, operand(other))
    def >(other) = Ops.greater(self, operand(other))
    def >=(other) = Ops.greater_equal(self, operand(other))

    def &(other) = dtype == :bool ? Ops.logical_and(self, operand(other)) : Ops.bitwise_and(self, operand(other))
    def |(other) = dtype == :bool ? Ops.logical_or(self, operand(other)) : Ops.bitwise_or(self, operand(other))
    def ^(other) = dtype == :bool ? Ops.not_equal(self, operand(other)) : Ops.bitwise_xor(self, operand(other))
    def ~ = dtype == :bool ? Ops.logical_not(self) : Ops.invert(self)

    # Lets a number be on the left.
    def coerce(number) = [Conversion.tensor(number, dtype), self]

    def matmul(other) = Ops.batch_mat_mul_v2(self, operand(other))
    def cast(dtype) = Ops.cast(self, dst_t: dtype)
    def reshape(*dims) = Ops.reshape(self, dims.flatten)

    # An index for each leading axis: an Integer, a Range, or a Range with a step.
    def [](*indices)
      return Ops.identity(self) if indices.empty?

      starts, stops, steps = indices.map { bounds(_1) }.transpose
      Ops.strided_slice(self, starts.map(&:to_i), stops.map(&:to_i), steps,
                        begin_mask: mask(starts, &:nil?), end_mask: mask(stops, &:nil?),
                        shrink_axis_mask: mask(indices) { _1.is_a?(Integer) })
    end

    def value = to_tensor.value
    def to_a = [value].flatten(shape.empty? ? 0 : 1)
    def to_i = Integer(scalar)
    def to_f = Float(scalar)
    # The elements in row-major order, as the machine stores them.
    def to_binary = Storage.bytes(to_tensor)
    def to_numo = NumoArrays.from_tensor(to_tensor)
    def to_s = inspect

    private

    def operand(other) = other.is_a?(Numeric) ? Conversion.tensor(other, dtype) : other
    def scalar = shape.empty? ? value : raise(TypeError, "a tensor #{shape} is not a scalar")

    # The first index, the one after the last, and the step. An open end is nil.
    def bounds(index)
      return [index, index + 1, 1] if index.is_a?(Integer)

      unless (index.is_a?(Range) || index.is_a?(Enumerator::ArithmeticSequence)) &&
             [index.begin, index.end].compact.all?(Integer)
        raise TypeError, "an index is an Integer or a Range of them, not #{index.inspect}"
      end

      step = index.is_a?(Range) ? 1 : index.step
      stop = index.end
      # Past the last element, or before the first, an index would wrap around.
      stop = (stop + (step <=> 0) unless stop == (step.positive? ? -1 : 0)) if stop && !index.exclude_end?
      [index.begin, stop, step]
    end

    def mask(items) = items.each_with_index.sum { |item, i| yield(item) ? 1 << i : 0 }
  end
end

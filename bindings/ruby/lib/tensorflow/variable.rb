# frozen_string_literal: true

module TensorFlow
  # A value that can be assigned. Wherever a tensor is expected, it stands for its present value.
  class Variable
    include Operators

    # With this shared name, each VarHandleOp makes a new variable, freed with its last handle.
    ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
    private_constant :ANONYMOUS

    # `dtype` is nil until it has been given one, or a value.
    attr_reader :name, :dtype

    # The first value fixes whichever of `dtype` and `shape` is not given. A dimension that is nil
    # may change.
    def initialize(initial_value = nil, dtype: nil, shape: nil, name: nil)
      @name = name
      @shape = shape && Attributes.expect(Array, shape).map { _1 unless _1 == -1 }
      @assigned = @released = false
      create(DType.canonical(dtype)) if dtype
      assign(initial_value) unless initial_value.nil?
    end

    def assign(value)
      check_live
      tensor = Conversion.tensor(value, dtype)
      check_shape(tensor.shape) if @shape
      create(tensor.dtype) unless @handle
      Ops.assign_variable_op(@handle, tensor)
      @shape ||= tensor.shape
      @assigned = true
      self
    end

    def assign_add(value) = tap { Ops.assign_add_variable_op(assigned, Conversion.tensor(value, dtype)) }
    def assign_sub(value) = tap { Ops.assign_sub_variable_op(assigned, Conversion.tensor(value, dtype)) }

    # A tensor, which later assignments leave alone.
    def read_value = Ops.read_variable_op(assigned, dtype:)
    alias to_tensor read_value

    # Its value's or, until it has one, what was declared.
    def shape
      check_live
      @assigned && @shape.include?(nil) ? Ops.variable_shape(@handle).value : @shape.dup
    end

    # The resource tensor that ops on variables take.
    def handle
      check_live
      @handle || assigned
    end

    # The TFE_TensorHandle of its present value, which lasts until this is next called.
    def to_ptr = (@lent = read_value).to_ptr

    # Frees it now, rather than when it is collected.
    def release
      @released = true
      @lent&.release
      @handle&.release
    end

    def released? = @released

    def inspect = "#<#{self.class} #{"name: #{name.inspect}, " if name}#{summary}>"

    private

    def summary
      return "released" if @released

      @assigned ? read_value.summary : "uninitialized, shape: #{shape.inspect}, dtype: #{dtype.inspect}"
    end

    # A copy is a variable of its own.
    def initialize_copy(original)
      super
      check_live
      @lent = nil
      create(dtype) if dtype
      assign(original) if @assigned
    end

    def create(dtype)
      @handle = Ops.var_handle_op(dtype:, shape: @shape || :unknown, shared_name: ANONYMOUS)
      @dtype = dtype
    end

    def assigned
      check_live
      return @handle if @assigned

      raise FailedPreconditionError, "#{label} is uninitialized; assign it a value first"
    end

    def check_live
      raise ReleasedError, "the #{self.class} has been released" if @released
    end

    def check_shape(given)
      return if given.size == @shape.size && @shape.zip(given).all? { |own, dim| own.nil? || own == dim }

      raise InvalidArgumentError, "#{label} has the shape #{@shape}, and cannot take one of #{given}"
    end

    def label = name ? "the variable '#{name}'" : "the variable"
  end
end

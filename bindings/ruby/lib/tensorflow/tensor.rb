# frozen_string_literal: true

module TensorFlow
  # An array of one dtype, which never changes.
  class Tensor
    include Operators

    # The collector calls it directly. A finalizer in Ruby would take longer than a small op.
    DELETER = Library.address_of("TFE_DeleteTensorHandle")
    # `inspect` shows no more elements than this.
    MOST_SHOWN = 100
    # About as much as a tensor's Ruby objects take, so not worth telling the collector of.
    FEW_BYTES = 128
    # What strings and handles point to cannot be measured cheaply. Counting this much for each such
    # tensor has them collected every few hundred.
    HIDDEN_BYTES = 1 << 16
    private_constant :DELETER, :MOST_SHOWN, :FEW_BYTES, :HIDDEN_BYTES

    class << self
      # Copies a scalar, nested Arrays or a Numo array. With `shape`, it rearranges the elements, or
      # repeats a scalar.
      def new(value, dtype: nil, shape: nil)
        tensor = Conversion.tensor(value, DType.canonical(dtype))
        return tensor.equal?(value) ? tensor.dup : tensor unless shape

        tensor.shape.empty? ? Ops.fill(shape, tensor) : Ops.reshape(tensor, shape)
      end

      # The reverse of `to_binary`.
      def from_binary(bytes, dtype:, shape:)
        Storage.from_bytes(Attributes.expect(String, bytes), DType[dtype], shape)
      end

      # Takes over a TFE_TensorHandle.
      def adopt(pointer) = allocate.__send__(:own, pointer) # :nodoc:

      # Has the elements of a TF_Tensor, which remains the caller's.
      def sharing(tensor) = adopt(Status.check { Library.TFE_NewTensorHandle(tensor, _1) }) # :nodoc:
    end

    def dtype = @handle.check_live || @dtype

    # The number of elements.
    def size = @handle.check_live || @size

    def shape
      @handle.use do |handle|
        Array.new(Library.TFE_TensorHandleNumDims(handle, nil)) do |axis|
          Library.TFE_TensorHandleDim(handle, axis, nil)
        end
      end
    end

    def to_tensor = self

    # A number, boolean or String, or nested Arrays of them.
    def value
      elements = Storage.elements(self)
      rank = @handle.use { Library.TFE_TensorHandleNumDims(_1, nil) }
      rank == 1 ? elements : Conversion.nest(elements, shape)
    end

    # Its TFE_TensorHandle, which lasts until the tensor is released or collected.
    def to_ptr = use(&:itself)

    # Frees it now, rather than when it is collected.
    def release = @handle.release
    def released? = @handle.released?

    # Whether all of it equals another tensor, of the same dtype and shape, or a Ruby value.
    def ==(other)
      return equal?(other) unless Storage.readable?(DType[dtype])
      return value == other unless other.is_a?(Operators)

      dtype == other.dtype && shape == other.shape && value == other.value
    end

    # A copy shares the elements, and is released on its own.
    def dup = Tensor.adopt(share)
    def clone(freeze: nil) = freeze || (freeze.nil? && frozen?) ? dup.freeze : dup

    def inspect = "#<#{self.class} #{released? ? "released" : summary}>"

    def summary # :nodoc:
      shown = size <= MOST_SHOWN && Storage.readable?(DType[dtype])
      "#{"value: #{value.inspect}, " if shown}shape: #{shape}, dtype: #{dtype.inspect}"
    end

    # Yields its TFE_TensorHandle.
    def use(&) = @handle.use(&) # :nodoc:

    # The caller deletes this TFE_TensorHandle, and this TF_Tensor.
    def share = use { Library.TFE_TensorHandleCopySharingTensor(_1, nil) } # :nodoc:
    def resolve = @handle.use { Library.TFE_TensorHandleResolve(_1, nil) } # :nodoc:

    # Makes it an input of a TFE_Op, which cannot fail. Returns its size.
    def feed(op) # :nodoc:
      @handle.use { Library.TFE_OpAddInput(op, _1, nil) }
      @size
    end

    private

    def own(pointer)
      @handle = Handle.new(Tensor, pointer, Fiddle::Pointer.new(pointer.address, 0, DELETER))
      type = DType::BY_CODE[Library.TFE_TensorHandleDataType(pointer)]
      @dtype = type.name
      @size = Library.TFE_TensorHandleNumElements(pointer, nil)
      bytes = (@size * type.bytes) + (type.plain? ? 0 : HIDDEN_BYTES)
      Library.rb_gc_adjust_memory_usage(bytes) if bytes > FEW_BYTES
      self
    end
  end
end

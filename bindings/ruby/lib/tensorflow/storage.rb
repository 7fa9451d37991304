# frozen_string_literal: true

module TensorFlow
  # Moves elements, as a flat Array or as bytes, into and out of the library's memory.
  module Storage
    WRITERS = DType::ALL.to_h { [_1.scalar, :"put_array_of_#{_1.scalar}"] }.freeze
    READERS = DType::ALL.to_h { [_1.scalar, :"get_array_of_#{_1.scalar}"] }.freeze

    class << self
      def from_elements(elements, type, shape)
        return from_strings(elements, type, shape) if type.kind == :string
        return Ops.cast(from_elements(elements, DType[:float32], shape), dst_t: type.name) if type.half?

        scalars = case type.kind
                  when :bool then elements.map { _1 ? 1 : 0 }
                  when :complex then elements.flat_map(&:rect)
                  else elements
                  end
        allocate(type, shape, elements.size) do |tensor, data|
          data.public_send(WRITERS[type.scalar], 0, scalars) unless scalars.empty?
          Tensor.sharing(tensor)
        end
      end

      def from_bytes(bytes, type, shape)
        raise TypeError, "a #{type} tensor cannot be made from bytes" unless type.plain?
        unless (bytes.bytesize % type.bytes).zero?
          raise ArgumentError, "#{bytes.bytesize} bytes are no whole number of #{type} elements"
        end
        if type.kind == :bool && bytes.b.count("^\0\1").positive?
          raise ArgumentError, "each byte of a bool tensor must be 0 or 1"
        end

        allocate(type, shape, bytes.bytesize / type.bytes) do |tensor, data|
          data.put_bytes(0, bytes) unless bytes.empty?
          Tensor.sharing(tensor)
        end
      end

      def elements(tensor)
        type = DType[tensor.dtype]
        return elements(tensor.cast(:float32)) if type.half?
        raise TypeError, "a #{type} tensor has no Ruby value" unless readable?(type)

        count = tensor.size
        count.zero? ? [] : resolve(tensor) { read(Library.TF_TensorData(_1), type, count) }
      end

      def bytes(tensor)
        type = DType[tensor.dtype]
        raise TypeError, "a #{type} tensor has no binary form" unless type.plain?

        length = tensor.size * type.bytes
        length.zero? ? "".b : resolve(tensor) { Library.TF_TensorData(_1).get_bytes(0, length) }
      end

      def readable?(type) = type.kind != :handle && type.kind != :bytes

      # Yields the tensor as a TF_Tensor.
      def resolve(tensor)
        resolved = tensor.resolve
        raise ResourceExhaustedError, "cannot copy the tensor's elements" if resolved.null?

        yield resolved
      ensure
        Library.TF_DeleteTensor(resolved)
      end

      private

      # Yields a new TF_Tensor and its data.
      def allocate(type, shape, count)
        unless shape.all? { _1.is_a?(Integer) && _1 >= 0 } && shape.inject(1, :*) == count
          raise ArgumentError, "the shape #{shape} does not hold #{count} elements"
        end

        dims = Library.array(:int64, shape) unless shape.empty?
        tensor = Library.TF_AllocateTensor(type.code, dims, shape.size, count * type.bytes)
        raise ResourceExhaustedError, "cannot allocate a #{type} tensor #{shape}" if tensor.null?

        yield tensor, Library.TF_TensorData(tensor)
      ensure
        Library.TF_DeleteTensor(tensor)
      end

      def from_strings(strings, type, shape)
        allocate(type, shape, strings.size) do |tensor, data|
          slots = Array.new(strings.size) { data + (_1 * type.bytes) }
          slots.each { Library.TF_StringInit(_1) }
          begin
            slots.zip(strings) { |slot, string| Library.TF_StringCopy(slot, string, string.bytesize) }
            Library.rb_gc_adjust_memory_usage(strings.sum(&:bytesize))
            Tensor.sharing(tensor)
          ensure
            slots.each { Library.TF_StringDealloc(_1) }
          end
        end
      end

      def read(data, type, count)
        case type.kind
        when :string then Array.new(count) { read_string(data + (_1 * type.bytes)) }
        when :bool then data.get_array_of_uint8(0, count).map!(&:positive?)
        when :complex
          data.public_send(READERS[type.scalar], 0, 2 * count).each_slice(2).map { Complex.rect(*_1) }
        else data.public_send(READERS[type.scalar], 0, count)
        end
      end

      def read_string(slot)
        Library.TF_StringGetDataPointer(slot).get_bytes(0, Library.TF_StringGetSize(slot))
               .force_encoding(Encoding::UTF_8)
      end
    end
  end
end

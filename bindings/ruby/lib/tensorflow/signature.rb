# frozen_string_literal: true

module TensorFlow
  # One of a model's functions. `inputs` and `outputs` are Hashes of Endpoints by name.
  class Signature
    # An unknown dimension is nil, and so is a shape of unknown rank.
    Endpoint = Struct.new(:dtype, :shape)

    # Runnel_Endpoint
    class CEndpoint < FFI::Struct
      OUTPUT_BYTES = 16
      layout :name, :string, :operation, :pointer, :index, :int, :padding, :int, :dtype, :int,
             :num_dims, :int, :dims, :pointer

      def name = self[:name].force_encoding(Encoding::UTF_8)
      # Its TF_Output.
      def output = to_ptr.get_bytes(offset_of(:operation), OUTPUT_BYTES)

      def describe
        rank = self[:num_dims]
        dims = Array.new(rank) { self[:dims].get_int64(8 * _1) } unless rank.negative?
        Endpoint.new(DType::BY_CODE[self[:dtype]]&.name, dims&.map { _1 unless _1.negative? }.freeze).freeze
      end
    end

    # Runnel_Signature
    class CSignature < FFI::Struct
      layout :name, :string, :num_inputs, :int, :inputs, :pointer, :num_outputs, :int,
             :outputs, :pointer

      def endpoints(side) = Array.new(self[:"num_#{side}"]) { CEndpoint.new(self[side] + (_1 * CEndpoint.size)) }
    end
    private_constant :CEndpoint, :CSignature

    attr_reader :name, :inputs, :outputs

    # All those of a model, by name.
    def self.list(model) # :nodoc:
      model.use do |session|
        count = FFI::MemoryPointer.new(:int)
        first = Status.check { Library.Runnel_ListSignatures(session, count, _1) }
        Array.new(count.read_int) { new(model, CSignature.new(first + (_1 * CSignature.size))) }
             .to_h { [_1.name, _1] }.freeze
      end
    end

    def initialize(model, signature) # :nodoc:
      @model = model
      @name = signature[:name].force_encoding(Encoding::UTF_8)
      sides = %i[inputs outputs].map { signature.endpoints(_1) }
      @inputs, @outputs = sides.map { |side| side.to_h { [_1.name, _1.describe] }.freeze }
      @feeds, @fetches = sides.map { Library.text(_1.map(&:output).join) }
      @composite = sides.flatten(1).find { _1[:operation].null? }&.name
    end

    # Takes a value for each input, by String or Symbol. Returns a Hash of tensors by String.
    def call(values = {})
      raise UnimplementedError, "'#{@composite}' is a sparse or composite tensor" if @composite

      tensors = convert(values)
      # An interrupt as the run returns would lose its outputs.
      Thread.handle_interrupt(Object => :never) { run(tensors) }
    end

    def to_proc = method(:call).to_proc
    def inspect = "#<#{self.class} #{name}(#{inputs.keys.join(", ")}) -> #{outputs.keys.join(", ")}>"

    private

    def convert(values)
      refuse(values) unless values.is_a?(Hash) && values.size == @inputs.size
      @inputs.map do |input, endpoint|
        value = values.fetch(input.to_sym) { values.fetch(input) { refuse(values) } }
        begin
          Conversion.tensor(value, endpoint.dtype)
        rescue TypeError, RangeError, ArgumentError => e
          raise e.class, "the input '#{input}': #{e.message}"
        end
      end
    end

    def refuse(values)
      given = values.is_a?(Hash) ? values.keys.map(&:to_s) : "a value with no name"
      raise ArgumentError, "'#{name}' takes the inputs #{inputs.keys}, got #{given}"
    end

    def run(tensors)
      # TF_Tensors: the inputs, and then the outputs.
      count = tensors.size + @outputs.size
      memory = FFI::MemoryPointer.new(8, count + 1)
      results = memory + (8 * tensors.size)
      tensors.each_with_index { |tensor, i| memory.put_pointer(8 * i, tensor.resolve) }
      @model.use do |session|
        Status.check do |status|
          Library.TF_SessionRun(session, nil, @feeds, memory, tensors.size, @fetches, results,
                                @outputs.size, nil, 0, nil, status)
        end
      end
      index = -1
      @outputs.transform_values { Tensor.sharing(results.get_pointer(8 * (index += 1))) }
    ensure
      count.times { Library.TF_DeleteTensor(memory.get_pointer(8 * _1)) }
    end
  end
end

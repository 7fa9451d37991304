# frozen_string_literal: true

module TensorFlow
  # An op's signature, and the running of it. The methods of Ops each call one.
  class Op
    # `type` is a dtype, the name of the attribute that holds it, or nil where each tensor of a list
    # has its own. `preferred` is the dtype for whole numbers if nothing else decides.
    Input = Struct.new(:name, :type, :list, :preferred)
    Output = Struct.new(:name, :list)
    # `kind` is a method of Attributes.
    Attribute = Struct.new(:name, :keyword, :kind)

    CONTEXT = Status.check { Library.TFE_NewContext(nil, _1) }
    # Other threads run during an op whose inputs have this many elements. A smaller op takes
    # microseconds, and could wait 100 ms to get Ruby's lock back.
    LARGE = 1 << 14

    def initialize(name, inputs, attributes, outputs)
      @name = name
      @inputs = inputs.map { Input.new(*_1) }
      @attributes = attributes.map { Attribute.new(*_1) }
      @outputs = outputs.map { Output.new(*_1) }
      @single = @outputs.size == 1 && !@outputs.first.list
      @idle = [] if @single && @inputs.none?(&:list)
    end

    # Both are in the signature's order. An attribute that is nil keeps its default.
    def call(arguments, settings)
      reusable = @idle && (settings.empty? || settings.all?(nil)) && arguments.all?(Tensor)
      return call_once(arguments, settings) unless reusable

      # One that fails may still hold inputs, so it is not kept.
      runner = @idle.pop || Runner.new(@name)
      result = runner.call(arguments)
      @idle << runner
      result
    end

    private

    def call_once(arguments, settings)
      op = Status.check { Library.TFE_NewOp(CONTEXT, @name, _1) }
      settings.each_with_index { |value, i| set(op, @attributes[i], value) unless value.nil? }
      dtypes = {}
      size = 0
      @inputs.each_with_index do |input, i|
        size += add(op, input, arguments[i], dtype_of(input, arguments, i, dtypes))
      end
      @single ? execute(op, 1, size).first : execute_several(op, size)
    ensure
      Library.TFE_DeleteOp(op)
    end

    def set(op, attribute, value)
      Attributes.expect(Array, value) if attribute.kind.end_with?("_list")
      Attributes.public_send(attribute.kind, op, attribute.name, value)
    rescue TypeError, RangeError, ArgumentError => e
      raise e.class, "#{@name}'s #{attribute.keyword}: #{e.message}"
    end

    # What Ruby values become. Inputs that share an attribute share a dtype, which `dtypes` keeps.
    def dtype_of(input, arguments, index, dtypes)
      type = input.type
      return type unless type.is_a?(String)
      return if arguments[index].is_a?(Tensor)

      dtypes[type] ||= begin
        peers = arguments.select.with_index { |_, i| @inputs[i].type == type }
        peers.find { _1.is_a?(Operators) }&.dtype || Conversion.infer(peers, input.preferred)
      end
    end

    # Returns the number of elements.
    def add(op, input, argument, dtype)
      return add_list(op, Attributes.expect(Array, argument).map { convert(_1, dtype) }) if input.list

      convert(argument, dtype).feed(op)
    rescue TypeError, RangeError, ArgumentError => e
      raise e.class, "#{@name}'s #{input.name}: #{e.message}"
    end

    def add_list(op, tensors)
      handles = []
      tensors.each { handles << _1.share }
      Status.check { Library.TFE_OpAddInputList(op, Library.array(:pointer, handles), handles.size, _1) }
      tensors.sum(&:size)
    ensure
      handles.each { Library.TFE_DeleteTensorHandle(_1) }
    end

    # The runtime judges the dtype of a tensor.
    def convert(argument, dtype)
      case argument
      when Tensor then argument
      when Variable then dtype == :resource ? argument.handle : argument.read_value
      else Conversion.tensor(argument, dtype)
      end
    end

    def execute_several(op, size)
      lengths = @outputs.map do |output|
        output.list ? Status.check { Library.TFE_OpGetOutputLength(op, output.name, _1) } : 1
      end
      tensors = execute(op, lengths.sum { [_1, 0].max }, size)
      results = @outputs.zip(lengths).map { |output, length| output.list ? tensors.shift(length) : tensors.shift }
      results.size > 1 ? results : results.first
    end

    def execute(op, count, size)
      # The outputs, and then their number.
      memory = FFI::MemoryPointer.new(8, count + 1)
      room = (memory + (8 * count)).put_int32(0, count)
      return receive(memory, count) { Library.TFE_Execute(op, memory, room, _1) } if size < LARGE

      # An interrupt as the call returns would lose its outputs.
      Thread.handle_interrupt(Object => :never) do
        receive(memory, count) { Library.execute_unlocked(op, memory, room, _1) }
      end
    end

    def receive(memory, count, &)
      Status.check(&)
      Array.new(count) { Tensor.adopt(memory.get_pointer(8 * _1)) }
    end
  end
end

# frozen_string_literal: true

module TensorFlow
  # A TFE_Op with no attributes set and one output, kept with what it needs to run again. That
  # halves the time of a small op. One thread uses it at a time.
  class Runner
    def initialize(name)
      op = Status.check { Library.TFE_NewOp(Op::CONTEXT, name, _1) }
      @op = FFI::AutoPointer.new(op, Library.method(:TFE_DeleteOp))
      @status = Status.create
      @output = FFI::MemoryPointer.new(:pointer)
      @count = Library.array(:int32, [1])
    end

    def call(tensors)
      size = 0
      tensors.each { size += _1.feed(@op) }
      return Thread.handle_interrupt(Object => :never) { call_unlocked } if size >= Op::LARGE

      Library.TFE_Execute(@op, @output, @count, @status)
      result
    end

    private

    def call_unlocked
      Library.execute_unlocked(@op, @output, @count, @status)
      result
    end

    def result
      Status.raise_if_failed(@status)
      Tensor.adopt(@output.read_pointer)
    end
  end
end

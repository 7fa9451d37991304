# frozen_string_literal: true

module TensorFlow
  # A failure that the runtime reports. Each of its codes has a subclass.
  class Error < StandardError; end

  # An object was used after its `release`.
  class ReleasedError < Error; end

  # Turns a TF_Status into an exception.
  module Status
    # In the order of TF_Code, from 1.
    ERRORS = %w[Cancelled Unknown InvalidArgument DeadlineExceeded NotFound AlreadyExists
                PermissionDenied ResourceExhausted FailedPrecondition Aborted OutOfRange
                Unimplemented Internal Unavailable DataLoss Unauthenticated]
             .map { TensorFlow.const_set("#{_1}Error", Class.new(Error)) }.freeze

    # Yields this fiber's status, and returns the block's result unless that holds an error.
    def self.check
      status = Thread.current[:tensorflow_status] ||= create
      result = yield status
      raise_if_failed(status)
      result
    end

    def self.create = FFI::AutoPointer.new(Library.TF_NewStatus, Library.method(:TF_DeleteStatus))

    def self.raise_if_failed(status)
      code = Library.TF_GetCode(status)
      return if code.zero?

      raise ERRORS[code - 1], Library.TF_Message(status).force_encoding(Encoding::UTF_8).scrub
    end
  end
end

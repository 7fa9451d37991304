# frozen_string_literal: true

module TensorFlow
  # A C object that is deleted once: when it has been released and no thread is using it, or else
  # when this is collected.
  #
  # It takes no lock. Ruby switches threads only at calls and branches, so each update of a variable
  # here is atomic.
  class Handle
    # `keeper` deletes the object when it is collected, or on `call_free`, as a Fiddle::Pointer does.
    def initialize(kind, pointer, keeper)
      @kind = kind
      @pointer = pointer
      @keeper = keeper
      @users = 0
      @released = false
    end

    def released? = @released

    def check_live
      raise ReleasedError, "the #{@kind} has been released" if @released
    end

    # Yields the pointer.
    def use
      @users += 1
      check_live if @released
      yield @pointer
    ensure
      @users -= 1
      release if @released
    end

    def release
      @released = true
      return unless @users.zero?

      keeper = @keeper
      @keeper = nil
      keeper&.call_free
      nil
    end
  end
end

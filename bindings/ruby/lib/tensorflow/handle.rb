# frozen_string_literal: true

module TensorFlow
  # A C object that is deleted once: when it has been released, or its owner has been collected, and
  # no thread is using it.
  #
  # It takes no lock, which a finalizer could not. Ruby switches threads only at calls and branches,
  # so each update of a variable here is atomic.
  class Handle
    # `deleter` must not refer to `owner`, or that is never collected.
    def initialize(owner, pointer, deleter)
      @kind = owner.class
      @pointer = pointer
      @deleter = deleter
      @users = 0
      @released = false
      ObjectSpace.define_finalizer(owner, self)
    end

    def released? = @released

    # Yields the pointer. Call it from a method of the owner, which keeps that from being collected.
    def use
      @users += 1
      raise ReleasedError, "the #{@kind} has been released" if @released

      yield @pointer
    ensure
      @users -= 1
      release if @released
    end

    def release(_object_id = nil)
      @released = true
      return unless @users.zero?

      pointer = @pointer
      @pointer = nil
      @deleter.call(pointer) if pointer
      nil
    end
    alias call release
  end
end

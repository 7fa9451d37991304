# frozen_string_literal: true

module TensorFlow
  # A loaded SavedModel. Any number of threads may call it at once.
  class Model
    # Owns a TF_Session.
    class Session < FFI::AutoPointer
      def self.release(session) = Library.TF_DeleteSession(session, nil)
      alias call_free free
    end
    private_constant :Session

    # As `new`. With a block, it yields the model, releases it, and returns the block's result.
    def self.load(folder, **options)
      model = new(folder, **options)
      return model unless block_given?

      begin
        yield model
      ensure
        model.release
      end
    end

    # A Hash of Signatures by name.
    attr_reader :signatures

    # `threads` is the most that a call uses, or nil for every core. `timeout` is in seconds.
    def initialize(folder, tags: ["serve"], threads: nil, timeout: nil)
      @folder = File.path(folder)
      Thread.handle_interrupt(Object => :never) do
        session = Session.new(open_session(Array(tags), threads, timeout))
        @handle = Handle.new(Model, session, session)
      end
      files = Dir.glob(["saved_model.pb", "variables/*"], base: @folder)
      Library.rb_gc_adjust_memory_usage(files.sum { File.size?(File.join(@folder, _1)) || 0 })
      @signatures = Signature.list(self)
    end

    def signature(name)
      signatures.fetch(name.to_s) do
        raise NotFoundError, "the model has no signature '#{name}'; it has #{signatures.keys}"
      end
    end
    alias [] signature

    # Calls the signature "serving_default".
    def call(values = {}) = signature("serving_default").call(values)

    # Frees it now, or once the calls in progress end, rather than when it is collected.
    def release = @handle.release
    def released? = @handle.released?

    def inspect = "#<#{self.class} #{@folder.inspect} #{released? ? "released" : signatures.keys}>"

    # Yields its TF_Session.
    def use(&) = @handle.use(&) # :nodoc:

    undef_method :dup, :clone

    private

    def open_session(tags, threads, timeout)
      raise ArgumentError, "the timeout must be positive, not #{timeout}" if timeout && timeout <= 0

      options = Library.TF_NewSessionOptions
      graph = Library.TF_NewGraph
      Library.Runnel_SetThreads(options, threads) if threads
      Library.Runnel_SetTimeout(options, (timeout * 1000).ceil) if timeout
      texts = tags.map { Library.text(_1.to_s) }
      Status.check do |status|
        Library.TF_LoadSessionFromSavedModel(options, nil, Library.text(@folder),
                                             Library.array(:pointer, texts), texts.size, graph, nil, status)
      end
    ensure
      Library.TF_DeleteGraph(graph)
      Library.TF_DeleteSessionOptions(options)
    end
  end
end

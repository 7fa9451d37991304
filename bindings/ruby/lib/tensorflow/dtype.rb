# frozen_string_literal: true

module TensorFlow
  # A type of elements, which users know by its name. `scalar` is FFI's name for an element or, if
  # that is complex, for each half of it. `range` is an integer's.
  class DType
    attr_reader :name, :code, :kind, :bytes, :scalar, :range

    def initialize(name, code, kind, bytes, scalar = nil)
      @name = name
      @code = code
      @kind = kind
      @bytes = bytes
      @scalar = scalar
      @plain = kind != :string && kind != :handle
      return unless kind == :integer

      least = scalar.start_with?("u") ? 0 : -(1 << ((8 * bytes) - 1))
      @range = least..(least + (1 << (8 * bytes)) - 1)
    end

    ALL = [
      [:float32, 1, :float, 4, :float32], [:float64, 2, :float, 8, :float64],
      [:float16, 19, :float, 2], [:bfloat16, 14, :float, 2],
      [:int8, 6, :integer, 1, :int8], [:uint8, 4, :integer, 1, :uint8],
      [:int16, 5, :integer, 2, :int16], [:uint16, 17, :integer, 2, :uint16],
      [:int32, 3, :integer, 4, :int32], [:uint32, 22, :integer, 4, :uint32],
      [:int64, 9, :integer, 8, :int64], [:uint64, 23, :integer, 8, :uint64],
      [:qint8, 11, :integer, 1, :int8], [:quint8, 12, :integer, 1, :uint8],
      [:qint16, 15, :integer, 2, :int16], [:quint16, 16, :integer, 2, :uint16],
      [:qint32, 13, :integer, 4, :int32],
      [:complex64, 8, :complex, 8, :float32], [:complex128, 18, :complex, 16, :float64],
      [:bool, 10, :bool, 1, :uint8], [:string, 7, :string, 24],
      [:resource, 20, :handle, 8], [:variant, 21, :handle, 8],
      [:float8_e5m2, 24, :bytes, 1], [:float8_e4m3fn, 25, :bytes, 1],
      [:float8_e4m3fnuz, 26, :bytes, 1], [:float8_e4m3b11fnuz, 27, :bytes, 1],
      [:float8_e5m2fnuz, 28, :bytes, 1], [:int4, 29, :bytes, 1], [:uint4, 30, :bytes, 1]
    ].map { new(*_1).freeze }.freeze
    BY_CODE = ALL.to_h { [_1.code, _1] }.freeze
    BY_NAME = ALL.to_h { [_1.name, _1] }.then do |all|
      all.merge(float: all[:float32], double: all[:float64], half: all[:float16]).freeze
    end

    def self.[](name)
      BY_NAME[name] || BY_NAME[name.to_s.to_sym] or
        raise ArgumentError, "there is no dtype #{name.inspect}; there are #{ALL.join(", ")}"
    end

    # The name that `dtype` gives for this one, which may be an alias or nil.
    def self.canonical(name) = name && self[name].name

    # Whether it is a float of 16 bits, which only the library can convert.
    def half? = kind == :float && scalar.nil?

    # Whether an element is nothing but its bytes.
    def plain? = @plain

    def to_s = name.to_s
  end
end

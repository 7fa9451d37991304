# frozen_string_literal: true

module TensorFlow
  # Sets an attribute of a TFE_Op. There is a method for each kind that the registry declares.
  module Attributes
    class << self
      def string(op, name, value)
        text = text(value)
        Library.TFE_OpSetAttrString(op, name, text, text.bytesize)
      end

      def int(op, name, value) = Library.TFE_OpSetAttrInt(op, name, expect(Integer, value))
      def float(op, name, value) = Library.TFE_OpSetAttrFloat(op, name, expect(Numeric, value))
      def bool(op, name, value) = Library.TFE_OpSetAttrBool(op, name, value)
      def type(op, name, value) = Library.TFE_OpSetAttrType(op, name, DType[value].code)

      def shape(op, name, value)
        Status.check { Library.TFE_OpSetAttrShape(op, name, dims(value), rank(value), _1) }
      end

      def tensor(op, name, value)
        Storage.resolve(Conversion.tensor(value)) do |tensor|
          Status.check { Library.TFE_OpSetAttrTensor(op, name, tensor, _1) }
        end
      end

      def func(op, name, value)
        text = text(value)
        Library.TFE_OpSetAttrFunctionName(op, name, text, text.bytesize)
      end

      def string_list(op, name, values)
        texts = values.map { text(_1) }
        pointers = texts.map { Library.text(_1) }
        Library.TFE_OpSetAttrStringList(op, name, Library.array(:pointer, pointers),
                                        Library.array(:uint64, texts.map(&:bytesize)), pointers.size)
      end

      def int_list(op, name, values)
        numbers = Library.array(:int64, values.map { expect(Integer, _1) })
        Library.TFE_OpSetAttrIntList(op, name, numbers, values.size)
      end

      def float_list(op, name, values)
        Library.TFE_OpSetAttrFloatList(op, name, Library.array(:float, values), values.size)
      end

      def type_list(op, name, values)
        codes = Library.array(:int32, values.map { DType[_1].code })
        Library.TFE_OpSetAttrTypeList(op, name, codes, values.size)
      end

      def shape_list(op, name, values)
        shapes = values.map { dims(_1) }
        ranks = Library.array(:int32, values.map { rank(_1) })
        Status.check do |status|
          Library.TFE_OpSetAttrShapeList(op, name, Library.array(:pointer, shapes), ranks,
                                         shapes.size, status)
        end
      end

      def func_list(op, name, values)
        functions = []
        values.each do |value|
          functions << Status.check { Library.TFE_NewOp(Op::CONTEXT, text(value), _1) }
        end
        Library.TFE_OpSetAttrFunctionList(op, name, Library.array(:pointer, functions), values.size)
      ensure
        functions.each { Library.TFE_DeleteOp(_1) }
      end

      def expect(type, value)
        value.is_a?(type) ? value : raise(TypeError, "expected #{type}, got #{value.inspect[0, 60]}")
      end

      private

      def text(value) = value.is_a?(Symbol) ? value.name : expect(String, value)
      def rank(shape) = shape == :unknown ? -1 : shape.size

      def dims(shape)
        return if shape == :unknown

        Library.array(:int64, expect(Array, shape).map { expect(Integer, _1 || -1) })
      end
    end
  end
end

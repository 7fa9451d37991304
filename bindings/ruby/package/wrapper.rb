# frozen_string_literal: true

require_relative "message"
require_relative "../lib/tensorflow/dtype"

# The Ruby source of the method for one OpDef.
class Wrapper
  Arg = Struct.new(:name, :dtype, :type_attr, :number_attr, :type_list_attr) do
    def list? = !(number_attr || type_list_attr).nil?
    def attrs = [type_attr, number_attr, type_list_attr].compact
  end
  Attr = Struct.new(:name, :type, :default, :allowed)

  # Where the rule would cut a word, or would hide a method that every object has.
  RESPELLED = { "Send" => "send_tensor", "Recv" => "recv_tensor", "AdjustContrastv2" => "adjust_contrast_v2",
                "StringNGrams" => "string_ngrams", "TFRecordDataset" => "tf_record_dataset" }.freeze
  KEYWORDS = %w[begin end else then in if case while until for next].freeze

  # MatMul is mat_mul, Conv2DBackpropInput is conv2d_backprop_input, and TopKV2 is top_k_v2.
  def self.snake_case(name)
    name.gsub(/(?<=\d)D(?![a-z])/, "d")
        .gsub(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]|V\d)/, "_").downcase
  end

  def initialize(definition)
    @name = definition.string(1)
    @summary = definition.string(5)
    @inputs, @outputs = [2, 3].map do |field|
      definition.messages(field).map do |arg|
        Arg.new(arg.string(1), dtype(arg.integer(3)), arg.string(4), arg.string(5), arg.string(6))
      end
    end
    @attrs = definition.messages(4).map do |attr|
      allowed = attr.message(7)&.message(1)&.enums(6)&.map { dtype(_1) }
      Attr.new(attr.string(1), attr.string(2), attr.message(3), allowed || [])
    end
  end

  def source
    arguments = @inputs.map { variable(_1.name) }
    parameters = arguments + settable.map { "#{keyword(_1)}:#{default(_1)}" }
    <<~RUBY
      # #{@summary}
      # Returns #{@outputs.empty? ? "nil" : @outputs.map(&:name).join(", ")}.
      def #{RESPELLED[@name] || Wrapper.snake_case(@name)}(#{parameters.join(", ")})
        (OPS[:#{@name}] ||= Op.new(#{signature.map(&:inspect).join(", ")}))
          .call([#{arguments.join(", ")}], [#{settable.map { keyword(_1) }.join(", ")}])
      end
    RUBY
  end

  private

  def dtype(code) = TensorFlow::DType::BY_CODE[code]&.name
  def variable(name) = KEYWORDS.include?(name) ? "#{name}_" : name

  # The attributes that do not follow from the inputs.
  def settable = @attrs.reject { |attr| @inputs.any? { _1.attrs.include?(attr.name) } }

  def keyword(attr)
    name = variable(Wrapper.snake_case(attr.name))
    @inputs.any? { _1.name == name } ? "#{name}_" : name
  end

  # The runtime fills in defaults, but one that is a number of outputs is needed before it runs.
  def default(attr)
    return "" unless attr.default
    return " nil" unless @outputs.any? { [_1.number_attr, _1.type_list_attr].include?(attr.name) }

    " #{attr.type == "int" ? attr.default.integer(3) : attr.default.message(1).enums(6).map { dtype(_1) }}"
  end

  def signature
    [@name,
     @inputs.map { [_1.name, _1.dtype || _1.type_attr, _1.list?, preferred(_1)] },
     settable.map { [_1.name, keyword(_1), _1.type.sub(/list\((.*)\)/, '\1_list').to_sym] },
     @outputs.map { [_1.name, _1.list?] }]
  end

  # The dtype that whole numbers get in this input.
  def preferred(input)
    attr = @attrs.find { _1.name == input.type_attr } or return
    default = dtype(attr.default&.integer(6))
    return default if %i[int32 int64].include?(default)
    return if attr.allowed.empty? || (%i[int32 float32] - attr.allowed).empty?

    (%i[int32 float32 int64 complex64] & attr.allowed).first
  end
end

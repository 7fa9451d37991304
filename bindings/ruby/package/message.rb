# frozen_string_literal: true

require "stringio"

# A protobuf message, read as far as an OpList needs.
class Message
  def initialize(bytes)
    @fields = Hash.new { |fields, number| fields[number] = [] }
    input = StringIO.new(bytes)
    until input.eof?
      number, wire_type = varint(input).divmod(8)
      @fields[number] << case wire_type
                         when 0 then varint(input)
                         when 2 then input.read(varint(input))
                         else input.read({ 1 => 8, 5 => 4 }.fetch(wire_type))
                         end
    end
  end

  def integer(number) = @fields[number].last
  def string(number) = @fields[number].last&.force_encoding(Encoding::UTF_8)
  def message(number) = messages(number).last
  def messages(number) = @fields[number].map { Message.new(_1) }
  # A packed list of numbers below 128.
  def enums(number) = @fields[number].flat_map(&:bytes)

  private

  def varint(input)
    value = shift = 0
    loop do
      byte = input.readbyte
      value |= (byte & 0x7f) << shift
      return value if byte < 0x80

      shift += 7
    end
  end
end

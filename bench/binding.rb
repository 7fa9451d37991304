# frozen_string_literal: true

# Times the installed gem: ruby bench/binding.rb
#
# With the argument "ops" it times only the eager ops, which ankane/tensorflow-ruby also runs.
require "benchmark"
require "tensorflow"

MEGABYTES = 100

# The median of 5 samples, which include the collection of garbage.
def microseconds(calls, &)
  (calls / 10).times(&)
  Array.new(5) { Benchmark.realtime { calls.times(&) } }.sort[2] / calls * 1e6
end

def report(name, calls, &) = puts(format("%<name>-28s%<time>12.1f us", name:, time: microseconds(calls, &)))

a = Tf.constant([1.0, 2.0, 3.0])
b = Tf.constant([4.0, 5.0, 6.0])
variable = Tf::Variable.new(0.0)
report("a + b", 5000) { a + b }
report("a * 2.0", 3000) { a * 2.0 }
report("(a + b).value", 3000) { (a + b).value }
report("variable.assign_add(1.0)", 3000) { variable.assign_add(1.0) }
exit if ARGV == ["ops"]

model = Tf::Model.load(File.expand_path("../examples/digits/model", __dir__))
pixels = [Array.new(16) { Array.new(16) { rand } }]
image = Tf.constant(pixels)
report("model, from a tensor", 3000) { model.call(image:) }
report("model, from and to Arrays", 2000) { model.call(image: pixels)["probabilities"].value }

bytes = Random.bytes(1_000_000) * MEGABYTES
shape = [bytes.size / 4]
large = Tf::Tensor.from_binary(bytes, dtype: :float32, shape:)
report("#{MEGABYTES} MB: a plain copy", 1) { (String.new(capacity: bytes.size) << bytes).clear }
report("#{MEGABYTES} MB: from_binary", 1) { Tf::Tensor.from_binary(bytes, dtype: :float32, shape:).release }
report("#{MEGABYTES} MB: to_binary", 1) { large.to_binary.clear }
exit unless defined?(Numo::NArray)

array = large.to_numo
report("#{MEGABYTES} MB: from Numo", 1) { Tf.constant(array).release }
report("#{MEGABYTES} MB: to_numo", 1) { large.to_numo }

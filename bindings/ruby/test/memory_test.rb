# frozen_string_literal: true

class MemoryTest < Minitest::Test
  def megabytes = File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024

  def growth(count, &)
    (count / 5).times(&)
    before = megabytes
    count.times(&)
    megabytes - before
  end

  def test_small_objects_are_freed
    text = "x" * 500
    model = Tf::Model.load(File.join(ENV.fetch("FIXTURES"), "model"))
    x = Tf.fill([200], 1.0)
    assert_operator growth(100_000) { Tf::Variable.new(x + x) }, :<, 30
    assert_operator growth(50_000) { model.call(x:, text:) }, :<, 30
  end

  def test_large_tensors_hasten_collection
    assert_operator growth(100) { Tf.fill([5_000_000], 1.0) }, :<, 400
  end

  def test_released_objects_raise
    [Tf.constant([1]), Tf::Variable.new([1])].each do |object|
      copy = object.dup
      2.times { object.release }
      %i[value shape to_ptr -@ dup].each { |name| assert_raises(Tf::ReleasedError) { object.send(name) } }
      assert_raises(Tf::ReleasedError) { copy + object }
      assert_match(/released/, object.inspect)
      assert_equal [2], (copy + copy).value
    end
  end
end

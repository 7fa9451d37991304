# frozen_string_literal: true

class OpsTest < Minitest::Test
  def test_every_op_has_a_method
    assert_equal Integer(ENV.fetch("OP_COUNT")), Tf::Ops.instance_methods.size
    assert_empty Tf::Ops.instance_methods & Module.instance_methods
  end

  def test_lists_and_several_outputs
    assert_equal [1.0, 2.5], Tf.concat_v2([[1], [2.5]], 0).value
    assert_equal [[1], [2]], Tf.split(0, [1, 2], num_split: 2).map(&:value)
    assert_equal [[5], [1]], Tf.top_k_v2([1, 5], 1).map(&:value)
    assert_nil Tf.no_op
  end

  def test_attributes
    assert_equal [[11]], Tf.mat_mul([[1, 2]], [[3, 4]], transpose_b: true).value
    assert_equal(-1.0, Tf.leaky_relu(-2.0, alpha: 0.5).value)
    assert_equal [1], Tf.squeeze([[1]], squeeze_dims: [0]).value
    assert_equal [1], Tf.bucketize([1.5], boundaries: [1, 2]).value
    assert_equal "a-b", Tf.string_join(%w[a b], separator: "-").value
    assert_equal [3], Tf.const(value: [3], dtype: :int32).value
    parsed = Tf.parse_single_example("", [[7.0]], num_sparse: 0, sparse_keys: [], dense_keys: ["k"],
                                                  sparse_types: [], dense_shapes: [[1]])
    assert_equal [7.0], parsed.last.first.value
  end

  def test_functions
    Tf.add_function(File.binread(File.join(ENV.fetch("FIXTURES"), "square.pb")))
    assert_equal [9.0], Tf.partitioned_call([3.0], tout: [:float32], f: "square").map(&:value)
    assert_equal [4.0], Tf.case(0, [2.0], tout: [:float32], branches: [:square]).map(&:value)
  end

  def test_errors
    error = assert_raises(Tf::InvalidArgumentError) { Tf.constant([1, 2]) + Tf.constant([1, 2, 3]) }
    assert_includes error.message, "[3]"
    assert_raises(Tf::InvalidArgumentError) { Tf.constant(1) + Tf.constant(1.0) }
    assert_raises(Tf::InvalidArgumentError) { Tf.split(0, [1], num_split: -1) }
    assert_match(/Cast's dst_t/, assert_raises(ArgumentError) { Tf.cast(1, dst_t: :real) }.message)
  end

  def test_threads
    sums = Array.new(4) do |i|
      Thread.new { Array.new(50) { Tf.sum(Tf.fill([50_000], i) + 1, 0).value }.uniq }
    end
    assert_equal (1..4).map { [50_000 * _1] }, sums.map(&:value)
  end
end

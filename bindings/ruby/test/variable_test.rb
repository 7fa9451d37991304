# frozen_string_literal: true

class VariableTest < Minitest::Test
  def test_assignments
    variable = Tf::Variable.new([1, 2], name: "w")
    before = variable.read_value
    assert_same variable, variable.assign([5, 6]).assign_add([2, 2]).assign_sub([1, 0])
    assert_equal [[7, 9], [5, 7]], [(variable + 1).value, (variable - 1).value]
    assert_equal [[1, 2], [6, 8]], [before.value, variable.read_value.value]
    assert_equal [:int32, [2], "w"], [variable.dtype, variable.shape, variable.name]
    assert_equal ['#<TensorFlow::Variable name: "w", value: [6, 8], shape: [2], dtype: :int32>'] * 2,
                 [variable.to_s, variable.inspect]
    refute_predicate variable.to_ptr, :null?
  end

  def test_each_is_its_own
    first, second = [1, 2].map { Tf::Variable.new(_1, name: "w") }
    assert_equal [9, 1, 2], [first.dup.assign(9), first, second].map(&:value)
  end

  def test_without_a_value
    variable = Tf::Variable.new
    assert_raises(Tf::FailedPreconditionError) { variable.read_value }
    assert_equal [:string, "a"], [variable.assign("a").dtype, variable.value]
  end

  def test_dtype_and_shape_hold
    variable = Tf::Variable.new([1], dtype: :float64, shape: [nil])
    assert_equal [2], variable.assign([1, 2]).shape
    assert_raises(Tf::InvalidArgumentError) { variable.assign(1) }
    assert_raises(TypeError) { variable.assign(Tf.constant([1])) }
    assert_equal [1.0, 2.0], variable.value
  end
end

# frozen_string_literal: true

class TensorTest < Minitest::Test
  def test_dtypes_are_inferred_and_values_come_back
    { 1 => :int32, 2**40 => :int64, 2**63 => :uint64, 1.5 => :float32, [1, 2.5] => :float32,
      Complex(1, 2) => :complex128, [true, false] => :bool, [["é\0", ""], ["x" * 99, "y"]] => :string,
      [] => :float32, [[], []] => :float32, [[[1, 2]], [[3, 4]]] => :int32 }.each do |value, dtype|
      tensor = Tf.constant(value)
      assert_equal [dtype, value], [tensor.dtype, tensor.value]
    end
  end

  def test_every_numeric_dtype
    %i[float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 qint8
       complex64 complex128].each do |dtype|
      tensor = Tf.constant([[1, 2, 3]], dtype:)
      assert_equal [dtype, [1, 3], [[1, 2, 3]]], [tensor.dtype, tensor.shape, tensor.value]
      assert_equal tensor, Tf::Tensor.from_binary(tensor.to_binary, dtype:, shape: [1, 3])
    end
  end

  def test_shapes
    assert_equal [[7, 7]], Tf.constant(7, shape: [1, 2]).value
    assert_equal [0, 3], Tf.constant([], dtype: :string, shape: [0, 3]).shape
    assert_equal [[1, 2], [3, 4]], Tf.constant([Tf.constant([1, 2]), [3, 4]]).value
  end

  def test_bad_values_are_refused
    [[[1], [2, 3]], [1, [2]], [[1], 2], [].tap { _1 << _1 }].each do |value|
      assert_raises(ArgumentError) { Tf.constant(value) }
    end
    [nil, [1, "a"], [1, true], {}].each { |value| assert_raises(TypeError) { Tf.constant(value) } }
    assert_raises(TypeError) { Tf.constant(1.5, dtype: :int32) }
    assert_raises(RangeError) { Tf.constant([1, 256], dtype: :uint8) }
    assert_raises(ArgumentError) { Tf.constant(1, dtype: :real) }
    assert_raises(ArgumentError) { Tf::Tensor.from_binary("1234", dtype: :float32, shape: [2]) }
  end

  def test_operators
    { Tf.constant(-7) => %i[+ - * / % ** < <= > >= & | ^], Tf.constant(7.0) => %i[+ - * / % **] }
      .each do |tensor, operators|
      operators.each { assert_equal tensor.value.send(_1, 2), tensor.send(_1, 2).value, _1 }
    end
    assert_equal [[-1.0], [1.0]], [(1 - Tf.constant([2.0])).value, (-Tf.constant([-1.0])).value]
    assert_equal "ab", (Tf.constant("a") + Tf.constant("b")).value
    assert_equal [false, true], (~Tf.constant([true, false]) & true).value
  end

  def test_indices_are_as_an_arrays
    array = [*0..5]
    [0, -1, 1..3, 1...3, 2.., ..-1, ..-2, (0..).step(2), (4..0).step(-2)].each do |index|
      assert_equal array[index], Tf.constant(array)[index].value
    end
  end

  def test_numo
    begin
      require "numo/narray"
    rescue LoadError
      skip "Numo is not installed"
    end
    [Numo::SFloat.new(2, 3).seq.transpose, Numo::Int64[1, 2], Numo::Bit[1, 0, 1], Numo::DComplex[1i],
     Numo::RObject["a", "b"], Numo::DFloat.cast(2), Numo::UInt8.new(0, 2)].each do |array|
      back = Tf.constant(array).to_numo
      assert_equal [array.class, array.shape], [back.class, back.shape]
      assert_equal array.to_a, back.to_a unless array.empty?
    end
    assert_equal [2.0], (Tf.constant([1.0]) + Numo::DFloat[1]).value
    assert_raises(RangeError) { Tf.constant(Numo::Int32[300], dtype: :uint8) }
  end
end

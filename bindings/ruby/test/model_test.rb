# frozen_string_literal: true

class ModelTest < Minitest::Test
  def model = @model ||= Tf::Model.load(File.join(ENV.fetch("FIXTURES"), "model"))

  def test_signatures
    assert_equal ["serving_default"], model.signatures.keys
    assert_equal({ "text" => [:string, []], "x" => [:float32, [nil]] },
                 model[:serving_default].inputs.transform_values(&:to_a))
    assert_equal({ "text" => "é!", "y" => [2.0, 4.0] },
                 model.call(x: [1, 2], "text" => "é").transform_values(&:value))
    assert_equal [0], model.call(x: [], text: "")["y"].shape
  end

  def test_errors
    assert_match(/nowhere/, assert_raises(Tf::NotFoundError) { Tf::Model.load("nowhere") }.message)
    assert_raises(Tf::NotFoundError) { model[:other] }
    assert_match(/"text", "x"/, assert_raises(ArgumentError) { model.call(x: [1], y: 1) }.message)
    assert_match(/input 'x'/, assert_raises(TypeError) { model.call(x: "a", text: "") }.message)
  end

  def test_release_during_calls
    signature = model[:serving_default]
    x = Tf.fill([1_000_000], 1.0)
    thread = Thread.new { assert_raises(Tf::ReleasedError) { loop { signature.call(x:, text: "") } } }
    sleep 0.05
    model.release
    thread.join
  end
end

# frozen_string_literal: true

class DocsTest < Minitest::Test
  # A line that ends in "# => value" must give that value.
  def test_the_examples
    page = File.read(File.join(Gem.loaded_specs.fetch("runnel").gem_dir, "README.md"), encoding: "UTF-8")
    examples = page.scan(/^```ruby\n(.*?)^```/m).join
    assert_operator examples.scan("# =>").size, :>, 5
    instance_eval(examples.gsub(/^(.*?) +# => (.*)$/, 'assert_equal((\2), (\1))'), "ruby.md")
  end
end

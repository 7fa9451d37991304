# frozen_string_literal: true

# Makes the gem from a finished build: ruby build.rb BUILD FOLDER
require "fileutils"
require "rubygems/package"
require "tmpdir"
require_relative "wrapper"

def op_list(library)
  buffer = library.TF_GetAllOpList
  Message.new(buffer.get_pointer(0).get_bytes(0, buffer.get_uint64(8))).messages(1)
ensure
  library.TF_DeleteBuffer(buffer)
end

def generated_source(version, ops)
  <<~RUBY
    # frozen_string_literal: true

    # Generated from the registry.
    module TensorFlow
      VERSION = #{version.inspect}

      # A method for each op.
      module Ops
        extend self

        OPS = {}
        private_constant :OPS

    #{ops.map { Wrapper.new(_1).source }.join("\n").gsub(/^(?=.)/, "    ")}  end
    end
  RUBY
end

def specification(version)
  Gem::Specification.new("runnel", version) do |spec|
    spec.summary = "Runs TensorFlow's models and ops, on a runtime that it carries."
    spec.authors = ["The Runnel project"]
    spec.license = "Apache-2.0"
    spec.platform = Gem::Platform::CURRENT
    spec.required_ruby_version = ">= 3.1"
    spec.files = Dir["**/*"].select { File.file?(_1) }
    spec.add_dependency "ffi", "~> 1.15"
    spec.add_dependency "fiddle", "~> 1.1"
  end
end

abort "usage: ruby build.rb BUILD FOLDER" unless ARGV.size == 2
build, folder = ARGV.map { File.expand_path(_1) }
binding_root = File.expand_path("..", __dir__)
root = File.expand_path("../..", binding_root)
version = File.read("#{root}/CMakeLists.txt")[/project\(runnel VERSION (\S+)/, 1]

FileUtils.mkdir_p(folder)
FileUtils.rm(Dir.glob("runnel-*.gem", base: folder).map { File.join(folder, _1) })
Dir.mktmpdir do |stage|
  Dir.chdir(stage) do
    FileUtils.cp_r(["#{binding_root}/lib", "#{binding_root}/sig", "#{root}/LICENSE"], ".")
    FileUtils.cp("#{root}/docs/ruby.md", "README.md")
    system("cmake", "--install", build, "--component", "bundle", "--strip", "--prefix", "lib/tensorflow/runtime",
           exception: true)
    require "#{stage}/lib/tensorflow/library"
    File.write("lib/tensorflow/generated.rb", generated_source(version, op_list(TensorFlow::Library)))
    spec = specification(version)
    Gem::Package.build(spec, false, false, File.join(folder, spec.file_name))
  end
end

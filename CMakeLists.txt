cmake_minimum_required(VERSION 3.25)
project(runnel VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A small, fast runtime for TensorFlow's models")

option(RUNNEL_EXAMPLES "Build the examples and the benchmarks' parts" ${PROJECT_IS_TOP_LEVEL})
option(RUNNEL_PYTHON "Build the Python module, as pip does" OFF)
option(RUNNEL_TESTS "Build the C++ tests" OFF)
option(RUNNEL_FUZZ "Instrument for libFuzzer; this needs Clang" OFF)
set(RUNNEL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# The TensorFlow release that Runnel matches is the one that its tests are pinned to.
file(STRINGS requirements/test.txt pin REGEX "^tensorflow-cpu==")
string(REGEX REPLACE ".*==" "" TENSORFLOW_VERSION "${pin}")

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runnel)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
add_subdirectory(src/cli)
if(RUNNEL_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(RUNNEL_TESTS)
  add_subdirectory(tests)
endif()
if(RUNNEL_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(RUNNEL_LINT_OCTAVE)
  add_subdirectory(bindings/octave)
endif()

include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

cmake_minimum_required(VERSION 3.25)
project(runnel VERSION 0.1.0 LANGUAGES C CXX)

option(RUNNEL_TESTS "Build the C++ tests" OFF)
set(RUNNEL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The TensorFlow release that Runnel matches is the one that its tests are pinned to.
file(STRINGS requirements/test.txt pin REGEX "^tensorflow-cpu==")
string(REGEX REPLACE ".*==" "" TENSORFLOW_VERSION "${pin}")

find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED)
find_package(fmt REQUIRED)
find_package(GIF REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Snappy REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_library(FARMHASH_LIBRARY farmhash REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

# -fwrapv: integer ops wrap around, as TensorFlow's do.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fwrapv -fno-math-errno -ffunction-sections
                    -fno-semantic-interposition)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # The baseline. Every processor that runs TensorFlow's own builds has it.
  add_compile_options(-msse4.2 -mpopcnt)
else()
  add_compile_options(-march=armv8-a+crc)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # At -O2, GCC vectorises only loops whose length it knows.
  add_compile_options(-fvect-cost-model=dynamic)
  # Complex products without a check for infinities in each.
  set_source_files_properties(
    src/kernels/eigenvalues.cc src/kernels/hermitian.cc src/kernels/reflections.cc
    src/kernels/singular_values.cc PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fcx-fortran-rules)
  # A loop for each of a rule's options, which can then be vectorised.
  set_source_files_properties(src/ops/optimizers.cc PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-funswitch-loops;-fno-trapping-math")
endif()
if(RUNNEL_SANITIZE)
  add_compile_options(-fsanitize=${RUNNEL_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${RUNNEL_SANITIZE})
endif()

# Objects rather than an archive: nothing refers to an op family by name, so a linker would drop it.
file(GLOB runtime_sources CONFIGURE_DEPENDS
     src/core/*.cc src/kernels/*.cc src/format/*.cc src/graph/*.cc src/ops/*.cc src/plan/*.cc
     src/compile/*.cc src/gradients/*.cc src/runtime/*.cc src/api/*.cc)
add_library(runtime OBJECT ${runtime_sources})
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # GCC would park spare pointers in vector and mask registers, where reading one waits for all the
  # arithmetic before it.
  set(spill_to_memory -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec
      -ffixed-k0 -ffixed-k3 -ffixed-k4 -ffixed-k5 -ffixed-k6 -ffixed-k7)
  set_source_files_properties(
    src/kernels/depthwise.cc src/kernels/product_tiles.cc src/kernels/winograd_transforms.cc
    PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "${spill_to_memory}")
endif()
target_include_directories(runtime PUBLIC src include)
target_include_directories(runtime SYSTEM PUBLIC ${HIGHWAY_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(runtime PUBLIC
  HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0
  RUNNEL_VERSION="${PROJECT_VERSION}" RUNNEL_TENSORFLOW_VERSION="${TENSORFLOW_VERSION}")
target_link_libraries(runtime PUBLIC
  Eigen3::Eigen fmt::fmt GIF::GIF JPEG::JPEG PNG::PNG Snappy::snappy Threads::Threads ZLIB::ZLIB
  ${FARMHASH_LIBRARY} ${CMAKE_DL_LIBS})
# RE2 is loaded by its name at run time; src/format/regex.cc says why.
file(REAL_PATH ${RE2_LIBRARY} re2_file)
string(REGEX MATCH "libre2\\.so\\.[0-9]+" re2_name ${re2_file})
set_source_files_properties(src/format/regex.cc PROPERTIES
  COMPILE_DEFINITIONS RUNNEL_RE2_NAME="${re2_name}" SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(runtime PRIVATE
  <algorithm> <atomic> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional> <span>
  <string> <unordered_map> <variant> <vector> <fmt/core.h>)

file(GLOB c_api_sources CONFIGURE_DEPENDS src/c_api/*.cc)
add_library(c_api OBJECT ${c_api_sources})
target_link_libraries(c_api PRIVATE runtime)
target_precompile_headers(c_api REUSE_FROM runtime)

# A library of all the code, which exports what its version script lists.
function(add_exporting_library name exports)
  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE runtime c_api)
  target_include_directories(${name} INTERFACE include)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${CMAKE_SOURCE_DIR}/${exports})
  # nodelete: the pool's threads may still be in this code after dlclose().
  # Bsymbolic: its own calls stay within it, even if the process has loaded TensorFlow too.
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_SOURCE_DIR}/${exports} LINKER:-z,nodelete LINKER:-Bsymbolic
    $<$<NOT:$<BOOL:${RUNNEL_SANITIZE}>>:LINKER:-z,defs>)
endfunction()

add_exporting_library(tensorflow src/c_api/exports.map)
set_target_properties(tensorflow PROPERTIES SOVERSION 2)
# Programs that were also linked with -ltensorflow_framework find the same library under that name.
add_custom_command(TARGET tensorflow POST_BUILD WORKING_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink libtensorflow.so.2 libtensorflow_framework.so.2
  COMMAND ${CMAKE_COMMAND} -E create_symlink libtensorflow.so.2 libtensorflow_framework.so)

# The C++ API has no stable ABI, so the library's name has the release's.
add_exporting_library(librunnel src/api/exports.map)
set_target_properties(librunnel PROPERTIES
  OUTPUT_NAME runnel SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_executable(generate_ops tools/generate_ops.cc)
target_link_libraries(generate_ops PRIVATE runtime)
set(generated ${CMAKE_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${generated}/runnel)
add_custom_command(OUTPUT ${generated}/runnel/ops.h COMMAND generate_ops ${generated}/runnel/ops.h
                   DEPENDS generate_ops)
add_custom_target(ops_header DEPENDS ${generated}/runnel/ops.h)
add_dependencies(librunnel ops_header)
target_include_directories(librunnel INTERFACE ${generated})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(runnel ${cli_sources})
target_link_libraries(runnel PRIVATE runtime CLI11::CLI11 ${ZIP_LIBRARY})

add_executable(read_digit examples/digits/read_digit.c)
target_link_libraries(read_digit PRIVATE tensorflow)

file(GLOB api_examples CONFIGURE_DEPENDS examples/api/*.cc)
foreach(source IN LISTS api_examples)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE librunnel)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/examples)
endforeach()

add_library(api_calls MODULE bench/api_calls.cc)
target_include_directories(api_calls PRIVATE include)

# Only for its compile commands: bindings/octave/Makefile builds the oct-file, with mkoctfile.
if(RUNNEL_LINT_OCTAVE)
  execute_process(COMMAND octave-config -p OCTINCLUDEDIR OUTPUT_VARIABLE octave_headers
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB octave_sources CONFIGURE_DEPENDS bindings/octave/src/*.cc)
  add_library(octave_binding OBJECT EXCLUDE_FROM_ALL ${octave_sources})
  set_target_properties(octave_binding PROPERTIES CXX_STANDARD 17)
  target_include_directories(octave_binding PRIVATE include)
  target_include_directories(octave_binding SYSTEM PRIVATE ${octave_headers}/.. ${octave_headers})
endif()

if(RUNNEL_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/*.cc)
  add_executable(unit_tests ${test_sources})
  target_link_libraries(unit_tests PRIVATE runtime c_api GTest::gtest_main)

  add_library(interruption MODULE tests/interruption.c)
  target_compile_definitions(interruption PRIVATE _GNU_SOURCE)
  target_link_libraries(interruption PRIVATE ${CMAKE_DL_LIBS})

  # These see only the public headers.
  file(GLOB api_test_sources CONFIGURE_DEPENDS tests/api/*.cc)
  if(RUNNEL_SANITIZE)
    list(FILTER api_test_sources EXCLUDE REGEX real_time)
  endif()
  add_executable(api_tests ${api_test_sources})
  target_link_libraries(api_tests PRIVATE librunnel GTest::gtest_main)
  target_compile_options(api_tests PRIVATE -O0)  # They build in a third of the time.
  target_compile_definitions(api_tests PRIVATE
    RUNNEL_EXAMPLE_MODEL="${CMAKE_SOURCE_DIR}/examples/digits/model")
endif()

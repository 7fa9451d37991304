# The runtime, and the libraries that export it.

# Objects rather than an archive: nothing refers to an op family by name, so a linker would drop it.
file(GLOB runtime_sources CONFIGURE_DEPENDS
     bundled/*.cc core/*.cc kernels/*.cc format/*.cc tasks/*.cc graph/*.cc ops/*.cc gpu/*.cc plan/*.cc compile/*.cc
     gradients/*.cc runtime/*.cc api/*.cc)
add_library(runnel_runtime OBJECT ${runtime_sources})
target_include_directories(runnel_runtime PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(runnel_runtime PUBLIC
  HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0
  RUNNEL_VERSION="${PROJECT_VERSION}" RUNNEL_TENSORFLOW_VERSION="${TENSORFLOW_VERSION}")
target_link_libraries(runnel_runtime PUBLIC
  runnel_deps::eigen runnel_deps::farmhash runnel_deps::fmt runnel_deps::giflib runnel_deps::highway
  runnel_deps::libjpeg runnel_deps::libpng runnel_deps::protozero runnel_deps::re2 runnel_deps::snappy
  runnel_deps::zlib Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(runnel_runtime runnel_re2)
target_precompile_headers(runnel_runtime PRIVATE ${common_headers})

set_source_files_properties(format/regex.cc PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS RUNNEL_RE2_NAME="${re2_name}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Complex products without a check for infinities in each.
  set_source_files_properties(
    kernels/eigenvalues.cc kernels/hermitian.cc kernels/reflections.cc kernels/singular_values.cc
    PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fcx-fortran-rules)
  # Eigen's divide-and-conquer SVD is some 5% faster for it.
  set_property(SOURCE kernels/singular_values.cc APPEND PROPERTY COMPILE_OPTIONS -O3)
  # A loop for each of a rule's options, which can then be vectorised.
  set_source_files_properties(ops/optimizers.cc PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-funswitch-loops;-fno-trapping-math")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # GCC would park spare pointers in vector and mask registers, where reading one waits for all the
  # arithmetic before it.
  set(spill_to_memory -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec
      -ffixed-k0 -ffixed-k3 -ffixed-k4 -ffixed-k5 -ffixed-k6 -ffixed-k7)
  set_source_files_properties(
    kernels/depthwise.cc kernels/product_skipping.cc kernels/product_tiles.cc
    kernels/winograd_transforms.cc
    PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "${spill_to_memory}")
endif()

file(GLOB c_api_sources CONFIGURE_DEPENDS c_api/*.cc)
add_library(runnel_c_api OBJECT ${c_api_sources})
target_link_libraries(runnel_c_api PRIVATE runnel_runtime)
target_precompile_headers(runnel_c_api REUSE_FROM runnel_runtime)

# Puts the whole runtime into a shared object, which exports what a version script lists. Wherever
# that is copied to, it finds Runnel's other files beside itself, or in the folder runnel there.
function(runnel_embed_runtime target exports)
  file(REAL_PATH ${exports} exports)
  target_link_libraries(${target} PRIVATE runnel_runtime)
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS ${exports} INSTALL_RPATH "$ORIGIN;$ORIGIN/runnel" BUILD_WITH_INSTALL_RPATH ON)
  # nodelete: the pool's threads may still be in this code after dlclose().
  # Bsymbolic: its own calls stay within it, even if the process has loaded TensorFlow too.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-Bsymbolic)
endfunction()

function(runnel_add_library target exports)
  add_library(${target} SHARED)
  runnel_embed_runtime(${target} ${exports})
  target_link_libraries(${target} PRIVATE runnel_c_api)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  if(NOT RUNNEL_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
endfunction()

runnel_add_library(tensorflow c_api/exports.map)
add_library(Runnel::tensorflow ALIAS tensorflow)
set_target_properties(tensorflow PROPERTIES SOVERSION 2)

# Linking with -ltensorflow_framework finds the library above. For programs that were linked with
# TensorFlow's own, there is an empty one that loads it; ldconfig would not list a link.
add_custom_command(TARGET tensorflow POST_BUILD WORKING_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink libtensorflow.so.2 libtensorflow_framework.so)
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(runnel_framework SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(runnel_framework PRIVATE tensorflow)
target_link_options(runnel_framework PRIVATE LINKER:--no-as-needed)
set_target_properties(runnel_framework PROPERTIES
  OUTPUT_NAME tensorflow_framework SUFFIX .so.2 INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

# The C++ API has no stable ABI, so the library's name has the release's.
runnel_add_library(librunnel api/exports.map)
add_library(Runnel::runnel ALIAS librunnel)
target_compile_features(librunnel INTERFACE cxx_std_20)
set_target_properties(librunnel PROPERTIES
  OUTPUT_NAME runnel EXPORT_NAME runnel SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_executable(runnel_generate_ops ${PROJECT_SOURCE_DIR}/tools/generate_ops.cc)
target_link_libraries(runnel_generate_ops PRIVATE runnel_runtime)
set(generated ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${generated}/runnel)
add_custom_command(OUTPUT ${generated}/runnel/ops.h DEPENDS runnel_generate_ops
                   COMMAND runnel_generate_ops ${generated}/runnel/ops.h)
add_custom_target(runnel_ops_header DEPENDS ${generated}/runnel/ops.h)
add_dependencies(librunnel runnel_ops_header)
target_include_directories(librunnel INTERFACE $<BUILD_INTERFACE:${generated}>)

# The plug-in. It lies in the folder runnel, where the libraries and the command all look.

# NVIDIA's Python packages have these folders, and a toolkit has its own at the top. The packages have
# the libraries only under their full names.
set(RUNNEL_CUDA_ROOT /usr/local/cuda CACHE PATH "CUDA 13 and cuDNN 9: a toolkit, or pip's folder nvidia")
set(roots ${RUNNEL_CUDA_ROOT} ${RUNNEL_CUDA_ROOT}/cu13 ${RUNNEL_CUDA_ROOT}/cudnn)
add_library(runnel_cuda_headers INTERFACE)
foreach(header cuda_runtime_api.h cudnn.h)
  find_path(RUNNEL_${header} ${header} HINTS ${roots} PATH_SUFFIXES include REQUIRED)
  target_include_directories(runnel_cuda_headers SYSTEM INTERFACE ${RUNNEL_${header}})
endforeach()
set(libraries "")
foreach(library libcudart.so.13 libnvrtc.so.13 libcublas.so.13 libcublasLt.so.13 libcusolver.so.12 libcudnn.so.9)
  find_library(RUNNEL_${library} ${library} HINTS ${roots} PATH_SUFFIXES lib64 lib REQUIRED)
  list(APPEND libraries ${RUNNEL_${library}})
endforeach()

# NVRTC loads this by name, and would not look in its own folder.
cmake_path(GET RUNNEL_libnvrtc.so.13 PARENT_PATH folder)
file(GLOB builtins ${folder}/libnvrtc-builtins.so.13.?)
list(APPEND libraries -Wl,--push-state,--no-as-needed ${builtins} -Wl,--pop-state)

runnel_embed_files(kernel_files.cc kernels/*.cuh)

# The runtime hides its symbols, so the plug-in has its own copy of the few parts that both use.
set(shared bundled/fmt core/dtype core/error core/shape core/status kernels/strided_view compile/arena_layout)
list(TRANSFORM shared REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cc")
add_library(runnel_cuda_shared OBJECT ${shared})
set_target_properties(runnel_cuda_shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(runnel_cuda_shared PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runnel_cuda_shared PUBLIC runnel_deps::fmt)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(runnel-cuda MODULE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cc)
target_include_directories(runnel-cuda PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(runnel-cuda PRIVATE runnel_cuda_shared runnel_cuda_headers ${libraries})
target_precompile_headers(runnel-cuda PRIVATE <algorithm> <functional> <map> <mutex> <fmt/format.h> check.h)
target_link_options(runnel-cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(runnel-cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/runnel INSTALL_RPATH_USE_LINK_PATH ON)

# It needs NVIDIA's libraries, so the packages leave it out.
install(TARGETS runnel-cuda DESTINATION lib/runnel COMPONENT cuda EXCLUDE_FROM_ALL)

if(RUNNEL_EXAMPLES)
  add_library(gpu_calls MODULE ${PROJECT_SOURCE_DIR}/bench/gpu_calls.cc)
  target_link_libraries(gpu_calls PRIVATE Runnel::runnel)
endif()
if(RUNNEL_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/cuda tests)
endif()

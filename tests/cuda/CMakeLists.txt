# It has the driver's name, so that a process which preloads it seems to have a driver.
add_library(cuda_emulator SHARED emulator.cc)
target_link_libraries(cuda_emulator PRIVATE runnel_cuda_headers ${CMAKE_DL_LIBS})
target_compile_definitions(cuda_emulator PRIVATE
  EMULATED_HARDWARE="${CMAKE_CURRENT_SOURCE_DIR}" KERNELS="${PROJECT_SOURCE_DIR}/plugins/cuda/kernels"
  COMPILER="${CMAKE_CXX_COMPILER}")
set_target_properties(cuda_emulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)

find_package(GTest REQUIRED)
add_executable(gpu_tests device_test.cc kernels_test.cc)
target_link_libraries(gpu_tests PRIVATE
  Runnel::runnel runnel_cuda_headers ${RUNNEL_libcudart.so.13} GTest::gtest_main)
target_compile_options(gpu_tests PRIVATE -O0)  # They build in a third of the time.

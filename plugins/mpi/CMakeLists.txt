# The plug-in. It lies in the folder runnel, where the libraries and the command all look.

find_package(MPI REQUIRED COMPONENTS C)
add_library(runnel_mpi_headers INTERFACE)
target_link_libraries(runnel_mpi_headers INTERFACE MPI::MPI_C)
target_compile_definitions(runnel_mpi_headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

add_library(runnel-mpi MODULE mpi_transport.cc)
target_include_directories(runnel-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(runnel-mpi PRIVATE runnel_mpi_headers)
target_link_options(runnel-mpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(runnel-mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/runnel INSTALL_RPATH_USE_LINK_PATH ON)

# It belongs to the MPI that it was built with, so the packages leave it out.
install(TARGETS runnel-mpi DESTINATION lib/runnel COMPONENT mpi EXCLUDE_FROM_ALL)

if(RUNNEL_EXAMPLES)
  add_executable(rank_timer EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/rank_timer.cc)
  target_link_libraries(rank_timer PRIVATE Runnel::runnel runnel_mpi_headers)
endif()
if(RUNNEL_TESTS)
  find_package(GTest REQUIRED)
  add_executable(mpi_tests ${PROJECT_SOURCE_DIR}/tests/mpi/distributed_test.cc)
  target_link_libraries(mpi_tests PRIVATE Runnel::runnel runnel_mpi_headers GTest::gtest)
  target_compile_options(mpi_tests PRIVATE -O0)
endif()

find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE runnel_runtime runnel_c_api GTest::gtest_main)
set_target_properties(unit_tests PROPERTIES BUILD_RPATH $ORIGIN/../lib/runnel)

add_library(interruption MODULE interruption.c)
target_compile_definitions(interruption PRIVATE _GNU_SOURCE)
target_link_libraries(interruption PRIVATE ${CMAKE_DL_LIBS})

add_executable(host host.c)
target_include_directories(host PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(host PRIVATE _GNU_SOURCE)
target_link_libraries(host PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(fuzz)

# These see only the public headers.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cc)
if(RUNNEL_SANITIZE)
  list(FILTER api_sources EXCLUDE REGEX real_time)
endif()
add_executable(api_tests ${api_sources})
target_link_libraries(api_tests PRIVATE Runnel::runnel GTest::gtest_main)
target_compile_options(api_tests PRIVATE -O0)  # They build in a third of the time.
target_compile_definitions(api_tests PRIVATE
  RUNNEL_EXAMPLE_MODEL="${PROJECT_SOURCE_DIR}/examples/digits/model")

# The readers of input files, apart so that they can be fuzzed.
file(GLOB input_sources CONFIGURE_DEPENDS input/*.cc)
add_library(runnel_inputs OBJECT ${input_sources})
target_link_libraries(runnel_inputs PUBLIC
  runnel_runtime runnel_deps::fast_float runnel_deps::minizip runnel_deps::rapidjson)

file(GLOB sources CONFIGURE_DEPENDS *.cc output/*.cc)
add_executable(runnel ${sources})
add_executable(Runnel::command ALIAS runnel)
target_link_libraries(runnel PRIVATE runnel_inputs runnel_runtime runnel_deps::cli11)
set_target_properties(runnel PROPERTIES
  EXPORT_NAME command INSTALL_RPATH $ORIGIN/../lib/runnel BUILD_WITH_INSTALL_RPATH ON)
foreach(target runnel_inputs runnel)
  target_precompile_headers(${target} PRIVATE ${common_headers} <filesystem> <fmt/format.h>)
endforeach()
add_subdirectory(doc)

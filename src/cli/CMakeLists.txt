file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(runnel ${sources})
add_executable(Runnel::command ALIAS runnel)
target_link_libraries(runnel PRIVATE runnel_runtime runnel_deps::cli11 runnel_deps::libzip)
set_target_properties(runnel PROPERTIES
  EXPORT_NAME command INSTALL_RPATH $ORIGIN/../lib/runnel BUILD_WITH_INSTALL_RPATH ON)

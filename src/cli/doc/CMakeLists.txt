# Adds `runnel doc` to the command.

# What embedded.h declares. A change to one of these files configures the build again.
file(GLOB embedded CONFIGURE_DEPENDS data/* site/* ${PROJECT_SOURCE_DIR}/docs/concepts/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})
foreach(path IN LISTS embedded)
  file(READ ${path} text)
  cmake_path(GET path FILENAME name)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
configure_file(embedded.cc.in embedded.cc @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(runnel PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
target_link_libraries(runnel PRIVATE runnel_deps::cmark_extensions runnel_deps::cmark)

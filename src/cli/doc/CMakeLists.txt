# Adds `runnel doc` to the command.

runnel_embed_files(embedded.cc data/* site/* ${PROJECT_SOURCE_DIR}/docs/concepts/*.md)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(runnel PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
target_link_libraries(runnel PRIVATE runnel_deps::cmark_extensions runnel_deps::cmark)

# Only for the linter's compile commands: the Makefile here builds the oct-file, with mkoctfile.
execute_process(COMMAND octave-config -p OCTINCLUDEDIR OUTPUT_VARIABLE octave_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
add_library(octave_binding OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(octave_binding PROPERTIES CXX_STANDARD 17)
target_include_directories(octave_binding PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(octave_binding SYSTEM PRIVATE ${octave_headers}/.. ${octave_headers})

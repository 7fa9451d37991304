# The extension module, and what the wheel holds beside the package's Python files.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(runnel_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN runnel ${sources})
runnel_embed_runtime(runnel_python src/exports.map)
target_link_libraries(runnel_python PRIVATE Python::NumPy)
set_target_properties(runnel_python PROPERTIES OUTPUT_NAME _native)

if(SKBUILD)
  set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
  install(TARGETS runnel_python DESTINATION runnel ${wheel})
  install(FILES ${re2_copy} DESTINATION runnel ${wheel})

  # The command is the program itself, which starts sooner than Python would.
  install(TARGETS runnel DESTINATION ${SKBUILD_SCRIPTS_DIR} ${wheel})
  install(FILES ${re2_copy} DESTINATION ${SKBUILD_DATA_DIR}/lib/runnel ${wheel})

  set(licenses ${SKBUILD_METADATA_DIR}/licenses)
  file(GLOB nanobind_license ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h robin_map)
  string(REGEX MATCH "MIT License.* SOFTWARE\\.\n" robin_map_license "${robin_map}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/LICENSE.robin-map "${robin_map_license}")
  install(FILES ${nanobind_license} DESTINATION ${licenses} RENAME LICENSE.nanobind ${wheel})
  install(FILES ${notices} ${CMAKE_CURRENT_BINARY_DIR}/LICENSE.robin-map DESTINATION ${licenses} ${wheel})
endif()

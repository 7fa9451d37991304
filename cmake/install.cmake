# What is installed where. Every path in these files is relative, so a prefix can be moved.
#
# Files that have TensorFlow's names go into folders of Runnel's own. Only tensorflow-names.sh puts
# anything where a real libtensorflow might be.

set(licenses ${PROJECT_SOURCE_DIR}/LICENSE ${notices})

install(TARGETS runnel EXPORT Runnel DESTINATION bin)
install(TARGETS librunnel EXPORT Runnel LIBRARY DESTINATION lib
        INCLUDES DESTINATION include/runnel/abi include)
install(TARGETS tensorflow EXPORT Runnel LIBRARY DESTINATION lib/runnel
        INCLUDES DESTINATION include/runnel/abi include)
install(TARGETS runnel_framework DESTINATION lib/runnel)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtensorflow_framework.so ${re2_copy} DESTINATION lib/runnel)
install(DIRECTORY include/runnel ${PROJECT_BINARY_DIR}/include/runnel DESTINATION include)
install(DIRECTORY include/tensorflow DESTINATION include/runnel/abi)
install(FILES ${licenses} DESTINATION share/doc/runnel)

# The command prints each shell's script.
function(runnel_install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  add_custom_command(OUTPUT ${script} DEPENDS runnel COMMAND runnel completion ${shell} > ${script})
  add_custom_target(runnel_${shell}_completion ALL DEPENDS ${script})
  install(FILES ${script} DESTINATION share/${folder} RENAME ${name})
endfunction()
runnel_install_completion(bash bash-completion/completions runnel)
runnel_install_completion(fish fish/vendor_completions.d runnel.fish)
runnel_install_completion(zsh zsh/site-functions _runnel)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(RunnelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Runnel NAMESPACE Runnel:: FILE RunnelConfig.cmake DESTINATION lib/cmake/Runnel)
install(FILES ${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake DESTINATION lib/cmake/Runnel)

function(runnel_install_pc name version libdir destination)
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${destination})
endfunction()
runnel_install_pc(runnel ${PROJECT_VERSION} lib lib/pkgconfig)
runnel_install_pc(tensorflow ${TENSORFLOW_VERSION} lib/runnel lib/runnel)

install(PROGRAMS cmake/tensorflow-names.sh DESTINATION lib/runnel RENAME tensorflow-names)
install(CODE [[
  execute_process(COMMAND "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/runnel/tensorflow-names" add
                  COMMAND_ERROR_IS_FATAL ANY)]]
  COMPONENT tensorflow-names)

# For another language's package: one flat folder that has all that librunnel needs.
install(TARGETS librunnel LIBRARY DESTINATION . NAMELINK_SKIP COMPONENT bundle EXCLUDE_FROM_ALL)
install(FILES ${re2_copy} ${licenses} DESTINATION . COMPONENT bundle EXCLUDE_FROM_ALL)

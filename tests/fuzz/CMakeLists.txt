# With RUNNEL_FUZZ, libFuzzer drives the targets. Otherwise seeded_main.cc stands in for it.
add_executable(fuzz entry.cc graphs.cc mutations.cc parsers.cc random_parts.cc)
target_link_libraries(fuzz PRIVATE runnel_inputs runnel_runtime)
set_target_properties(fuzz PROPERTIES BUILD_RPATH $ORIGIN/../lib/runnel)
# entry.cc caps malloc(), and parsers.cc replaces runnel::Crc32c().
target_link_options(fuzz PRIVATE
  LINKER:--wrap=malloc LINKER:--wrap=_ZN6runnel6Crc32cESt17basic_string_viewIcSt11char_traitsIcEEj)
if(RUNNEL_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE seeded_main.cc)
  target_compile_options(fuzz PRIVATE -O0)
endif()

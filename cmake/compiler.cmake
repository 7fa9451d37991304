# The options that all of Runnel's code is compiled and linked with.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Those that are precompiled.
set(common_headers <algorithm> <atomic> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional> <span>
    <string> <unordered_map> <variant> <vector> <fmt/core.h>)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
else()
  # Whatever suits the enclosing project, Runnel is optimised, keeps to IEEE arithmetic, and exports
  # its API.
  add_compile_options("$<$<NOT:$<CONFIG:Release>>:-O2;-DNDEBUG>")
  get_directory_property(inherited COMPILE_OPTIONS)
  if("${CMAKE_CXX_FLAGS};${inherited}" MATCHES "-ffast-math|-Ofast")
    add_compile_options(-fno-fast-math)
  endif()
  if(CMAKE_CXX_VISIBILITY_PRESET)
    set(CMAKE_CXX_VISIBILITY_PRESET default)
  endif()
endif()

# -fwrapv: integer ops wrap around, as TensorFlow's do.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fwrapv -fno-math-errno -ffunction-sections
                    -fno-semantic-interposition)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # The baseline. Every processor that runs TensorFlow's own builds has it.
  add_compile_options(-msse4.2 -mpopcnt)
else()
  add_compile_options(-march=armv8-a+crc)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # At -O2, GCC vectorises only loops whose length it knows.
  add_compile_options(-fvect-cost-model=dynamic)
endif()
if(RUNNEL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(RUNNEL_SANITIZE)
  add_compile_options(-fsanitize=${RUNNEL_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${RUNNEL_SANITIZE})
endif()

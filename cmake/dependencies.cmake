# Finds other people's libraries, and gathers their licences.
#
# Each is linked from its archive where there is one, and version scripts hide its symbols. So what
# Runnel ships needs only the C and C++ runtimes, and never meets a host's own copies.

set(missing_packages "")
set(notices ${PROJECT_BINARY_DIR}/THIRD_PARTY_NOTICES)
file(WRITE ${notices}.new
  "Runnel contains code from the libraries below. This software is based in part on the work of the\n"
  "Independent JPEG Group. The Apache License 2.0 is in the file LICENSE.\n")

# runnel_depend(NAME PACKAGE debian-package HEADER file [SUFFIX folder] [LIBRARY name])
# defines the target runnel_deps::NAME.
function(runnel_depend name)
  cmake_parse_arguments(arg "" "PACKAGE;HEADER;SUFFIX;LIBRARY" "" ${ARGN})
  find_path(RUNNEL_${name}_HEADERS ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIX})
  if(arg_LIBRARY)
    find_library(RUNNEL_${name}_LIBRARY NAMES lib${arg_LIBRARY}.a ${arg_LIBRARY})
  endif()
  if(NOT RUNNEL_${name}_HEADERS OR (arg_LIBRARY AND NOT RUNNEL_${name}_LIBRARY))
    set(missing_packages "${missing_packages} ${arg_PACKAGE}" PARENT_SCOPE)
    return()
  endif()
  add_library(runnel_deps::${name} INTERFACE IMPORTED)
  target_include_directories(runnel_deps::${name} INTERFACE ${RUNNEL_${name}_HEADERS})
  target_link_libraries(runnel_deps::${name} INTERFACE ${RUNNEL_${name}_LIBRARY})

  find_file(RUNNEL_${name}_LICENSE copyright PATHS /usr/share/doc/${arg_PACKAGE} NO_DEFAULT_PATH)
  if(RUNNEL_${name}_LICENSE)
    file(READ ${RUNNEL_${name}_LICENSE} license)
    file(APPEND ${notices}.new "\n======== ${name} ========\n\n${license}")
  else()
    message(WARNING "To distribute this build, set RUNNEL_${name}_LICENSE to the licence of ${name}.")
  endif()
endfunction()

runnel_depend(cli11 PACKAGE libcli11-dev HEADER CLI/CLI.hpp)
runnel_depend(cmark PACKAGE libcmark-gfm-dev HEADER cmark-gfm.h LIBRARY cmark-gfm)
runnel_depend(cmark_extensions PACKAGE libcmark-gfm-extensions-dev
              HEADER cmark-gfm-core-extensions.h LIBRARY cmark-gfm-extensions)
runnel_depend(eigen PACKAGE libeigen3-dev HEADER Eigen/Core SUFFIX eigen3)
runnel_depend(farmhash PACKAGE libfarmhash-dev HEADER farmhash.h LIBRARY farmhash)
runnel_depend(fast_float PACKAGE libfast-float-dev HEADER fast_float/fast_float.h)
runnel_depend(fmt PACKAGE libfmt-dev HEADER fmt/format-inl.h)
runnel_depend(giflib PACKAGE libgif-dev HEADER gif_lib.h LIBRARY gif)
runnel_depend(highway PACKAGE libhwy-dev HEADER hwy/highway.h)
runnel_depend(libjpeg PACKAGE libjpeg-dev HEADER jpeglib.h LIBRARY jpeg)
runnel_depend(libpng PACKAGE libpng-dev HEADER png.h LIBRARY png)
runnel_depend(minizip PACKAGE libminizip-dev HEADER minizip/unzip.h LIBRARY minizip)
runnel_depend(protozero PACKAGE libprotozero-dev HEADER protozero/pbf_reader.hpp)
runnel_depend(rapidjson PACKAGE rapidjson-dev HEADER rapidjson/reader.h)
runnel_depend(re2 PACKAGE libre2-dev HEADER re2/re2.h)
runnel_depend(snappy PACKAGE libsnappy-dev HEADER snappy.h LIBRARY snappy)
runnel_depend(zlib PACKAGE zlib1g-dev HEADER zlib.h LIBRARY z)

find_program(RUNNEL_PATCHELF patchelf)
if(NOT RUNNEL_PATCHELF)
  string(APPEND missing_packages " patchelf")
endif()
if(missing_packages)
  message(FATAL_ERROR "Runnel's build lacks some packages. On Debian, run:\n"
                      "  sudo apt-get install${missing_packages}")
endif()
file(COPY_FILE ${notices}.new ${notices} ONLY_IF_DIFFERENT)
find_package(Threads REQUIRED)

# src/bundled makes up for what the archives lack.
target_compile_definitions(runnel_deps::fmt INTERFACE FMT_SHARED)
target_link_options(runnel_deps::libjpeg INTERFACE LINKER:--wrap=stderr)
target_link_options(runnel_deps::libpng INTERFACE LINKER:--wrap=stderr)
target_link_libraries(runnel_deps::libpng INTERFACE runnel_deps::zlib)
target_link_libraries(runnel_deps::minizip INTERFACE runnel_deps::zlib)

# RE2's archive cannot go into a shared library. So its own shared library is shipped, under a name
# that nothing else asks for, and src/format/regex.cc loads it along the run path.
find_library(RUNNEL_RE2_SHARED_LIBRARY libre2.so REQUIRED)
file(REAL_PATH ${RUNNEL_RE2_SHARED_LIBRARY} re2_original)
string(REGEX REPLACE ".*libre2(\\.so\\.[0-9]+).*" "librunnel-re2\\1" re2_name ${re2_original})
set(re2_copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/runnel/${re2_name})
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/runnel)
add_custom_command(OUTPUT ${re2_copy} DEPENDS ${re2_original}
  COMMAND ${RUNNEL_PATCHELF} --set-soname ${re2_name} --output ${re2_copy} ${re2_original})
add_custom_target(runnel_re2 DEPENDS ${re2_copy})

# Configures `source`.in, in which @entries@ is a {name, text} for each file that the patterns match.
# A change to one of them configures the build again.
function(runnel_embed_files source)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    file(READ ${path} text)
    cmake_path(GET path FILENAME name)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file(${source}.in ${source} @ONLY)
endfunction()

add_executable(read_digit digits/read_digit.c)
target_link_libraries(read_digit PRIVATE Runnel::tensorflow)

file(GLOB api_examples CONFIGURE_DEPENDS api/*.cc)
foreach(source IN LISTS api_examples)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE Runnel::runnel)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/examples)
endforeach()

add_library(api_calls MODULE api_calls.cc)
target_include_directories(api_calls PRIVATE ${PROJECT_SOURCE_DIR}/include)

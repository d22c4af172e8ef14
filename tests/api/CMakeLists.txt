add_executable(library_host library_host.c)
target_link_libraries(library_host PRIVATE libjobmeter PkgConfig::JANSSON)

# The tests build it against an install; this is for the linter, which needs to know its flags.
add_executable(gpu_usage EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/examples/library/gpu_usage.c")
target_link_libraries(gpu_usage PRIVATE libjobmeter)

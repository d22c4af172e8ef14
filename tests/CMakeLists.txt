pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_executable(workload workload.c)
target_link_libraries(workload PRIVATE Threads::Threads)
add_executable(without_perf without_perf.c)

# Builds all that ctest runs.
add_custom_target(unit_tests)

# Each subfolder with a CMakeLists.txt builds itself.
file(GLOB test_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS test_lists)
  get_filename_component(folder "${list_file}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()

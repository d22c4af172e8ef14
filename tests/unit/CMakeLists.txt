# Each test_NAME.c is a cmocka program. The other files here are what they share.
get_property(layers GLOBAL PROPERTY JOBMETER_LAYERS)
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM support ${tests})

add_library(unit_support STATIC ${support})
target_link_libraries(unit_support PUBLIC ${layers} PkgConfig::CMOCKA)
target_compile_definitions(unit_support PUBLIC FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE unit_support)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

target_link_options(test_writer PRIVATE LINKER:--wrap=realloc)

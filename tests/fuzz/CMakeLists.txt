# Each fuzz_NAME.c is a libFuzzer target, and corpus/NAME/ holds its seeds and past findings, which
# ctest replays. The other files here are what the targets share. scripts/fuzz runs them for real.
get_property(layers GLOBAL PROPERTY JOBMETER_LAYERS)
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM support ${targets})
if(JOBMETER_FUZZ)
  list(FILTER support EXCLUDE REGEX "/replay\\.c$")
endif()

add_library(fuzzing_support STATIC ${support})
target_link_libraries(fuzzing_support PUBLIC ${layers})

foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  string(REGEX REPLACE "^fuzz_" "" subject ${name})
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${subject}/*)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE fuzzing_support $<$<BOOL:${JOBMETER_FUZZ}>:-fsanitize=fuzzer>)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} ${corpus})
endforeach()

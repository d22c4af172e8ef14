# How the folders of src/ become libraries and programs.

function(jobmeter_compile_strictly target)
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes
                         -Wmissing-prototypes $<$<BOOL:${JOBMETER_WERROR}>:-Werror>)
endfunction()

# jobmeter_layer(NAME LIBRARY...): the static library jm_NAME, from all of this folder but main.c.
function(jobmeter_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(jm_${name} STATIC ${sources})
  jobmeter_compile_strictly(jm_${name})
  target_link_libraries(jm_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY JOBMETER_LAYERS jm_${name})
endfunction()

# jobmeter_program(NAME FOLDER LIBRARY...): this folder's main.c, built and installed as FOLDER/NAME.
function(jobmeter_program name folder)
  add_executable(${name} main.c)
  jobmeter_compile_strictly(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  install(TARGETS ${name} RUNTIME DESTINATION ${folder})
endfunction()

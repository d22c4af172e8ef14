# Turns files into one NUL-terminated C array, at build time.

# jobmeter_embed(TARGET NAME FILE...): gives TARGET `const unsigned char NAME[]`, the files joined.
function(jobmeter_embed target name)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DFILES=${ARGN}" "-DSOURCE=${source}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DEPENDS ${ARGN} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(bytes "")
  foreach(path IN LISTS FILES)
    file(READ "${path}" digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1,\n" digits "${digits}")
    string(APPEND bytes "${digits}")
  endforeach()
  file(WRITE "${SOURCE}" "const unsigned char ${NAME}[] = {\n${bytes}0};\n")
endif()

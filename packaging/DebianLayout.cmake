# Run by CPack between installing and packing: moves things to where Debian looks for them.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(RENAME "${share}/doc/jobmeter/LICENSE" "${share}/doc/jobmeter/copyright")
execute_process(COMMAND gzip -9 --no-name --recursive "${share}/man" COMMAND_ERROR_IS_FATAL ANY)

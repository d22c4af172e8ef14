include(CMakePackageConfigHelpers)

jobmeter_layer(api jm_analysis jm_input jm_monitor)
target_include_directories(jm_api PUBLIC "${PROJECT_SOURCE_DIR}/include")

# VERSION is that of the interface, as in the symbol map, and not the project's.
set(symbol_map "${CMAKE_CURRENT_SOURCE_DIR}/libjobmeter.map")
add_library(libjobmeter SHARED $<TARGET_OBJECTS:jm_api>)
target_link_libraries(libjobmeter PRIVATE jm_api)
target_include_directories(libjobmeter INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_options(libjobmeter PRIVATE "LINKER:--version-script=${symbol_map}")
set_target_properties(libjobmeter PROPERTIES
  OUTPUT_NAME jobmeter EXPORT_NAME jobmeter VERSION 1.2.0 SOVERSION 1
  LINK_DEPENDS "${symbol_map}" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Both kinds of package file find the rest from where they lie, so an install can be moved.
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(jobmeter.pc.in jobmeter.pc @ONLY)
write_basic_package_version_file(jobmeterConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/jobmeter")
install(TARGETS libjobmeter EXPORT jobmeter LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/jobmeter" TYPE INCLUDE)
install(EXPORT jobmeter NAMESPACE jobmeter:: FILE jobmeterConfig.cmake DESTINATION "${package_dir}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/jobmeterConfigVersion.cmake" DESTINATION "${package_dir}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/jobmeter.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# What bench/run needs beside jobmeter, the workload and the fake driver.
foreach(name floor jobs long_recording)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE jm_monitor)
endforeach()

add_executable(hurried_jobmeter hurry.c "${PROJECT_SOURCE_DIR}/src/cli/main.c")
target_link_libraries(hurried_jobmeter PRIVATE jm_compat)
target_link_options(hurried_jobmeter PRIVATE LINKER:--wrap=ppoll,--wrap=clock_gettime)

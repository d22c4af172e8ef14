# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_JOBMETER_IS && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(gpu_usage LANGUAGES C)

find_package(jobmeter 0.1 REQUIRED)
add_executable(gpu_usage gpu_usage.c)
target_link_libraries(gpu_usage PRIVATE jobmeter::jobmeter)

cmake_minimum_required(VERSION 3.22)
project(tsuite VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Why was this thread not running, and whose fault was it?")

option(TSUITE_STRICT "Treat compiler warnings as errors" OFF)
option(TSUITE_TESTS "Build the tests (needs Catch2)" ON)
set(TSUITE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(common)
add_subdirectory(sched)
add_subdirectory(lock)
add_subdirectory(offcpu)
add_subdirectory(oncpu)
add_subdirectory(cli)
include(cmake/Packaging.cmake OPTIONAL)

if(TSUITE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

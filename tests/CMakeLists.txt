add_subdirectory(workloads)

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(STATUS "Catch2 is not installed, so the tests are not built")
  return()
endif()

# Tests are built without optimisation: they compile in half the time, and the work is in the product.
add_compile_options(-O0)
set(catch_header <catch2/catch_test_macros.hpp>)
if(Catch2_VERSION VERSION_LESS 3)
  set(catch_header <catch2/catch.hpp>)
endif()
tsuite_precompile(test_headers ${TSUITE_COMMON_HEADERS} ${catch_header})
target_link_libraries(test_headers PRIVATE Catch2::Catch2)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tsuite_test_support STATIC ${sources})
target_link_libraries(tsuite_test_support PUBLIC tsuite_block tsuite_lock tsuite_offcpu tsuite_oncpu tsuite_sched
                      tsuite_irq tsuite_monitor tsuite_session tsuite_syscalls tsuite_why Catch2::Catch2)
target_precompile_headers(tsuite_test_support REUSE_FROM test_headers)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
                            TSUITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# unit: the libraries. golden: whole commands on files. live: whole commands on the running kernel.
foreach(suite unit golden live)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(sources)
    add_executable(${suite}_tests ${sources})
    target_link_libraries(${suite}_tests PRIVATE tsuite_test_support)
    target_precompile_headers(${suite}_tests REUSE_FROM test_headers)
    add_dependencies(${suite}_tests workloads)
    if(NOT suite STREQUAL unit)
      add_dependencies(${suite}_tests tsuite)
    endif()
    add_test(NAME ${suite} COMMAND ${suite}_tests)
    set_tests_properties(${suite} PROPERTIES RUN_SERIAL ON TIMEOUT 1800)
  endif()
endforeach()

# It checks the reports that those have kept.
add_test(NAME promises COMMAND ${PROJECT_SOURCE_DIR}/scripts/promises --build ${PROJECT_BINARY_DIR})
set_tests_properties(promises PROPERTIES DEPENDS "golden;live")

add_executable(flood bench/flood.cpp)
target_link_libraries(flood PRIVATE tsuite_test_support)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/CMakeLists.txt)
  add_subdirectory(fuzz)
endif()

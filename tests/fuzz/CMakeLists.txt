# scripts/fuzz configures and runs these.
option(TSUITE_FUZZ "Build the libFuzzer targets (needs clang, and fuzzer-no-link in TSUITE_SANITIZE)" OFF)
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
if(NOT TSUITE_FUZZ)
  # Compile them all the same, so that they keep up with the code.
  add_library(fuzz_sources OBJECT harness.cpp write_seeds.cpp ${fuzzers})
  target_link_libraries(fuzz_sources PRIVATE tsuite_session tsuite_render)
  target_compile_definitions(fuzz_sources PRIVATE TSUITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  return()
endif()

file(GLOB writers ../support/traces/*.cpp)
add_library(fuzz_harness STATIC harness.cpp ../support/fake_jvm.cpp ../support/simulated_kernel.cpp ${writers}
            ${PROJECT_SOURCE_DIR}/oncpu/profile/program_text.cpp)
target_link_libraries(fuzz_harness PUBLIC tsuite_session)

add_custom_target(fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_dependencies(fuzzers ${name})
  target_link_libraries(${name} PRIVATE fuzz_harness tsuite_render)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

add_executable(write_seeds write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE fuzz_harness)
target_compile_definitions(write_seeds PRIVATE TSUITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

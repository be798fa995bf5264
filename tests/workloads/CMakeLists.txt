# Each NAME.cpp is a program for the live tests, built as distributions build theirs: optimised, without
# frame pointers and without sanitizers. A NAME.cmake beside it adds flags or further targets.
add_custom_target(workloads)
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -Wall -Wextra -Wconversion
                         $<$<BOOL:${TSUITE_STRICT}>:-Werror>)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  add_dependencies(workloads ${name})
endforeach()

file(GLOB extras CONFIGURE_DEPENDS *.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

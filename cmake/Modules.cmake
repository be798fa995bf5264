# The flags that all of the project's C++ is built with.
add_library(tsuite_flags INTERFACE)
target_include_directories(tsuite_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tsuite_flags INTERFACE fmt::fmt tsl::robin_map Threads::Threads)
target_compile_options(tsuite_flags INTERFACE -Wall -Wextra -Wconversion -Wshadow
                       -Wno-missing-field-initializers $<$<BOOL:${TSUITE_STRICT}>:-Werror>)
if(TSUITE_SANITIZE)
  target_compile_options(tsuite_flags INTERFACE -fsanitize=${TSUITE_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(tsuite_flags INTERFACE -fsanitize=${TSUITE_SANITIZE})
endif()

# tsuite_module(NAME FOLDER [DEPENDENCY...]): the library tsuite_NAME, from every source under FOLDER.
function(tsuite_module name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_library(tsuite_${name} STATIC ${sources})
    target_link_libraries(tsuite_${name} PUBLIC tsuite_flags ${ARGN})
  else()
    add_library(tsuite_${name} INTERFACE)
    target_link_libraries(tsuite_${name} INTERFACE tsuite_flags ${ARGN})
  endif()
endfunction()

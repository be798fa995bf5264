# The flags that all of the project's C++ is built with.
add_library(tsuite_flags INTERFACE)
target_include_directories(tsuite_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tsuite_flags INTERFACE ${FMT_LIBRARY} tsl::robin_map Threads::Threads)
target_compile_options(tsuite_flags INTERFACE -Wall -Wextra -Wconversion -Wshadow
                       -Wno-missing-field-initializers $<$<BOOL:${TSUITE_STRICT}>:-Werror>)
if(TSUITE_SANITIZE)
  target_compile_options(tsuite_flags INTERFACE -fsanitize=${TSUITE_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(tsuite_flags INTERFACE -fsanitize=${TSUITE_SANITIZE})
endif()

# tsuite_precompile(TARGET HEADER...)
# Makes a target whose precompiled headers others can reuse. Parsing those is a good part of a build.
function(tsuite_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE tsuite_flags)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

set(TSUITE_COMMON_HEADERS <algorithm> <array> <charconv> <deque> <functional> <map> <memory> <optional> <set> <span>
    <string> <string_view> <variant> <vector> <fmt/core.h> <tsl/robin_map.h>)
tsuite_precompile(tsuite_headers ${TSUITE_COMMON_HEADERS})

# tsuite_join_sources(TARGET)
# Compiles the sources as one, so that templates are instantiated once. So their private names must differ.
function(tsuite_join_sources name)
  # GCC takes a joined source for a header, where a private type in a public one would be a fault.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# tsuite_module(FOLDER [USES MODULE...] [LIBRARIES LIBRARY...])
# Makes the library tsuite_NAME, named after the folder, from every source under it. The build fails if one of
# its files includes a header from a module that USES does not lead to. In a static build, and only there,
# NAME_static.cpp takes the place of NAME.cpp.
function(tsuite_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;LIBRARIES")
  get_filename_component(name ${folder} NAME)
  set(visible ${folder})
  foreach(used IN LISTS module_USES)
    get_target_property(folders tsuite_${used} VISIBLE_FOLDERS)
    list(APPEND visible ${folders})
    list(APPEND module_LIBRARIES tsuite_${used})
  endforeach()
  list(REMOVE_DUPLICATES visible)

  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  set(stamp ${PROJECT_BINARY_DIR}/CMakeFiles/${name}.includes)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${files} ${check} COMMENT "Checking the includes of ${folder}" VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder} "-DVISIBLE=${visible}" -P ${check}
                     COMMAND ${CMAKE_COMMAND} -E touch ${stamp})
  # A target with a command of its own is not compiled until all that it uses has been built.
  add_custom_target(includes_of_${name} DEPENDS ${stamp})

  set(unused ${files})
  list(FILTER unused INCLUDE REGEX "_static[.]cpp$")
  if(TSUITE_STATIC)
    list(TRANSFORM unused REPLACE "_static[.]cpp$" .cpp)
  endif()
  list(REMOVE_ITEM files ${unused})

  add_library(tsuite_${name} STATIC ${files})
  add_dependencies(tsuite_${name} includes_of_${name})
  target_link_libraries(tsuite_${name} PUBLIC tsuite_flags ${module_LIBRARIES})
  target_precompile_headers(tsuite_${name} REUSE_FROM tsuite_headers)
  tsuite_join_sources(tsuite_${name})
  set_target_properties(tsuite_${name} PROPERTIES VISIBLE_FOLDERS "${visible}")
endfunction()

# Compiles the style sheets and scripts in FOLDER into a module.
function(tsuite_embed module folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.css ${folder}/*.js)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  set(source ${PROJECT_BINARY_DIR}/${module}_assets.cpp)
  add_custom_command(OUTPUT ${source} DEPENDS ${files} ${embed} COMMENT "Embedding ${folder}" VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DHEADER=${folder}/assets.hpp -DOUTPUT=${source} -P ${embed})
  add_library(assets_of_${module} OBJECT ${source})
  target_link_libraries(assets_of_${module} PRIVATE tsuite_flags)
  target_sources(tsuite_${module} PRIVATE $<TARGET_OBJECTS:assets_of_${module}>)
endfunction()

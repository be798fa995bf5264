# stack_shapes in the other forms that binaries come in, and two libraries for it to load.
function(stack_shapes_variant name)
  add_executable(stack_shapes_${name} stack_shapes.cpp)
  target_compile_options(stack_shapes_${name} PRIVATE -O2 ${ARGN})
  target_link_libraries(stack_shapes_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(workloads stack_shapes_${name})
endfunction()

target_link_libraries(stack_shapes PRIVATE ${CMAKE_DL_LIBS})
target_link_options(stack_shapes PRIVATE -Wl,--build-id -Wl,-z,lazy)
stack_shapes_variant(pointers -fno-omit-frame-pointer)
stack_shapes_variant(debug_frame -g -fomit-frame-pointer -fno-exceptions -fno-asynchronous-unwind-tables
                     -fno-unwind-tables)
# Fixed addresses, and no build id.
stack_shapes_variant(plain -fomit-frame-pointer -fno-pie)
target_link_options(stack_shapes_plain PRIVATE -no-pie -Wl,--build-id=none)

add_custom_command(TARGET stack_shapes POST_BUILD
  COMMAND ${CMAKE_OBJCOPY} --only-keep-debug stack_shapes stack_shapes.debug
  COMMAND ${CMAKE_OBJCOPY} --strip-all stack_shapes stack_shapes_stripped
  COMMAND ${CMAKE_OBJCOPY} --add-gnu-debuglink=stack_shapes.debug stack_shapes_stripped stack_shapes_linked)
add_custom_command(TARGET stack_shapes_plain POST_BUILD
  COMMAND ${CMAKE_OBJCOPY} --only-keep-debug stack_shapes_plain stack_shapes_plain.debug
  COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=stack_shapes_plain.debug stack_shapes_plain
          stack_shapes_plain_linked)
find_program(XZ_PROGRAM xz)
if(XZ_PROGRAM)
  add_custom_command(TARGET stack_shapes POST_BUILD
    COMMAND ${XZ_PROGRAM} -0 --keep --force stack_shapes.debug
    COMMAND ${CMAKE_OBJCOPY} --add-section .gnu_debugdata=stack_shapes.debug.xz stack_shapes_stripped
            stack_shapes_mini)
endif()

foreach(name red blue)
  add_library(stack_plugin_${name} MODULE stack_shapes/plugin.cpp)
  set_target_properties(stack_plugin_${name} PROPERTIES PREFIX "")
  target_compile_options(stack_plugin_${name} PRIVATE -O2)
  target_compile_definitions(stack_plugin_${name} PRIVATE PLUGIN_FUNCTION=${name}_plugin)
  add_dependencies(workloads stack_plugin_${name})
endforeach()

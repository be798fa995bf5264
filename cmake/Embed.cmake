# cmake -DFILES=PATH;... -DHEADER=PATH -DOUTPUT=PATH -P Embed.cmake
# Writes a C++ source that holds each file as a string: flame_graph.js becomes assets::flame_graph_js.
set(source "#include \"${HEADER}\"\n")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  if(text MATCHES "]]>|</script|</style|<!--")
    message(FATAL_ERROR "${file} holds ${CMAKE_MATCH_0}, which would end or upset its element in the SVG or page.")
  endif()
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  string(APPEND source "constexpr std::string_view tsuite::assets::${name} = R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")

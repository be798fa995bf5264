tsuite_module(base base)
tsuite_module(event event tsuite_base)
tsuite_module(timeline timeline tsuite_event)
tsuite_module(render render tsuite_event nlohmann_json::nlohmann_json PkgConfig::ZLIB)
tsuite_module(symbols symbols tsuite_event PkgConfig::ELFUTILS PkgConfig::LZMA PkgConfig::ZLIB
              ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
tsuite_module(formats formats tsuite_symbols tsuite_timeline PkgConfig::TRACEEVENT PkgConfig::ZSTD PkgConfig::ZLIB)
tsuite_module(capture capture tsuite_formats PkgConfig::TRACEFS)

target_compile_options(incidents PRIVATE -fno-optimize-sibling-calls)

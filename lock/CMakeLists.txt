tsuite_module(lock . tsuite_timeline tsuite_render tsuite_symbols)

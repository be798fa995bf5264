tsuite_module(oncpu . tsuite_timeline tsuite_render tsuite_capture)

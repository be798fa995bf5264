tsuite_module(sched . tsuite_timeline tsuite_render)

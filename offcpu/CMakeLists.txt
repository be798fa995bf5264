tsuite_module(offcpu . tsuite_sched tsuite_lock tsuite_symbols)

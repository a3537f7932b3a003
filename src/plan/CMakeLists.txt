khist_module(plan khist_event khist_hist)

khist_module(flight khist_event khist_explain)

khist_module(user khist_code khist_event)

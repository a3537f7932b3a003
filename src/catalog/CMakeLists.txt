khist_module(catalog khist_event khist_user)

khist_module(hist khist_sys)

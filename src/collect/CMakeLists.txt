khist_module(collect khist_sys)

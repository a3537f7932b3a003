khist_module(collect/specialise khist_sys)

khist_module(collect/specialise)

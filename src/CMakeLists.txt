khist_module(sys)

khist_module(collect khist_sys)

khist_module(sys)

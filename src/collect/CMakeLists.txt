find_package(Threads REQUIRED)
khist_module(collect khist_hist Threads::Threads)

include(libperf.cmake)
khist_module(collect/perf khist_libperf khist_collect khist_event khist_hist khist_symbols khist_sys PkgConfig::LIBBPF)

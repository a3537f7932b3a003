include(libperf.cmake)
khist_module(collect/perf khist_libperf khist_catalog khist_collect khist_hist khist_symbols khist_sys PkgConfig::LIBBPF)

# What scripts/bench measures with. The build type must not change what an event costs.
add_compile_options(-O2 -fno-omit-frame-pointer -fno-sanitize=all)
add_link_options(-fno-sanitize=all)
add_compile_definitions(_GNU_SOURCE)

add_executable(bench_loop loop.c)
add_executable(bench_floor floor.c)
target_link_libraries(bench_floor PRIVATE PkgConfig::LIBBPF)

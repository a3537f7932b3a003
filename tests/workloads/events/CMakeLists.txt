find_package(Threads REQUIRED)
# Static, so that no loader makes calls of its own before main().
add_executable(workload main.c calls.c devices.c subsystems.c)
target_compile_options(workload PRIVATE -O1 -fno-sanitize=all)
target_compile_definitions(workload PRIVATE _GNU_SOURCE)
target_link_options(workload PRIVATE -static -fno-sanitize=all)
target_link_libraries(workload PRIVATE Threads::Threads)

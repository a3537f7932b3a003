find_package(Threads REQUIRED)
add_executable(delays delays.c)
target_compile_definitions(delays PRIVATE _GNU_SOURCE)
target_link_libraries(delays PRIVATE Threads::Threads)

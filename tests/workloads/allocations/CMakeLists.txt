find_package(Threads REQUIRED)
add_executable(allocations allocations.cpp)
target_compile_options(allocations PRIVATE -O1 -fno-builtin -fno-omit-frame-pointer
    -fno-optimize-sibling-calls -fno-sanitize=all)
target_link_options(allocations PRIVATE -fno-sanitize=all)
target_link_libraries(allocations PRIVATE Threads::Threads)

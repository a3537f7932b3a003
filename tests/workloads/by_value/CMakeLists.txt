add_executable(by_value by_value.c)
target_compile_options(by_value PRIVATE -O0 -g -fno-sanitize=all)
target_link_options(by_value PRIVATE -fno-sanitize=all)

find_package(Threads REQUIRED)
foreach(program delays causes)
    add_executable(${program} ${program}.c)
    target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
    target_link_libraries(${program} PRIVATE Threads::Threads)
endforeach()

add_executable(nested nested.c)
target_compile_options(nested PRIVATE -O0 -fno-omit-frame-pointer)

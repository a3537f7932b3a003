# Programs to put uprobes in. Their machine code is what is tested, so the build type, sanitizers
# and unity builds must not change it.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-O2 -g -fno-omit-frame-pointer -fno-sanitize=all)
add_link_options(-fno-sanitize=all)
set(as_written -O0)

add_library(probed SHARED library.c)
target_compile_options(probed PRIVATE -fomit-frame-pointer -fcf-protection=none)
target_link_options(probed PRIVATE -s "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/library.map")

add_executable(calls calls.c)
target_compile_options(calls PRIVATE ${as_written} -fPIE)
target_link_options(calls PRIVATE -pie -Wl,--build-id)

add_executable(calls_fixed calls.c)
target_compile_options(calls_fixed PRIVATE ${as_written} -fno-PIE)
target_link_options(calls_fixed PRIVATE -no-pie -Wl,--build-id=none)

add_executable(library_user library_user.c)
target_link_libraries(library_user PRIVATE probed)

add_library(interpreter SHARED interpreter.cpp)
add_executable(embedder embedder.c)
target_link_libraries(embedder PRIVATE interpreter)

add_executable(throws throws.cpp)
add_executable(switches switches.c)
target_compile_options(switches PRIVATE ${as_written})
add_executable(markers markers.c)
target_link_options(markers PRIVATE -fuse-ld=bfd)
add_executable(absent absent.c)
add_executable(crowd crowd.c)
add_executable(operands operands.c)
add_executable(paths paths.c)
target_compile_options(paths PRIVATE ${as_written})
add_executable(catches catches.cpp)
target_compile_options(catches PRIVATE ${as_written})
add_executable(requests requests.c)
target_compile_options(requests PRIVATE ${as_written})

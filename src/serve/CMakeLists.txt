option(KHIST_SERVE "Build khist serve (needs toml++, protozero and Boost.Beast)" ON)
if(NOT KHIST_SERVE)
    return()
endif()

# toml++ is compiled in from its headers: a shared library would slow the start of every command.
find_path(TOML_INCLUDE toml++/toml.h REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/pbf_builder.hpp REQUIRED)
khist_module(serve khist_event khist_render)
target_include_directories(khist_serve SYSTEM PRIVATE "${TOML_INCLUDE}" "${PROTOZERO_INCLUDE}")
set_source_files_properties(config.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(RELATIVE_PATH libexec "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}/khist")
target_compile_definitions(khist_serve PUBLIC KHIST_SERVE PRIVATE KHIST_LIBEXEC="${libexec}")

# A program of its own, so that the code that reads the network holds no BPF or perf descriptor.
find_path(BEAST_INCLUDE boost/beast/http.hpp REQUIRED)
add_executable(khist-http http/main.cpp http/clients.cpp http/negotiation.cpp
    http/responder.cpp)
target_include_directories(khist-http SYSTEM PRIVATE "${BEAST_INCLUDE}")
target_link_libraries(khist-http PRIVATE khist_input khist_serve)

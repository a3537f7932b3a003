option(KHIST_RECORDINGS "Read trace.dat and CTF recordings" ON)

khist_module(recording khist_event khist_input khist_symbols)
file(GLOB readers CONFIGURE_DEPENDS perf/*.cpp text/*.cpp)
target_sources(khist_recording PRIVATE ${readers})
if(KHIST_RECORDINGS)
    pkg_check_modules(RECORDINGS REQUIRED IMPORTED_TARGET GLOBAL
        libtracecmd babeltrace2 libseccomp)
    pkg_get_variable(babeltrace_folder babeltrace2 libdir)
    file(GLOB readers CONFIGURE_DEPENDS dat/*.cpp ctf/*.cpp)
    target_sources(khist_recording PRIVATE ${readers})
    target_link_libraries(khist_recording PRIVATE PkgConfig::RECORDINGS)
    target_compile_definitions(khist_recording PUBLIC KHIST_RECORDINGS PRIVATE
        KHIST_CTF_PLUGIN="${babeltrace_folder}/babeltrace2/plugins/babeltrace-plugin-ctf.so")
endif()

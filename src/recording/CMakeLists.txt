option(KHIST_RECORDINGS "Read trace.dat and CTF recordings; text needs no library" ON)

khist_module(recording khist_sys khist_event)
if(KHIST_RECORDINGS)
    pkg_check_modules(RECORDINGS REQUIRED IMPORTED_TARGET GLOBAL
        libtracecmd libzstd babeltrace2 libseccomp)
    file(GLOB readers CONFIGURE_DEPENDS dat/*.cpp ctf/*.cpp)
    target_sources(khist_recording PRIVATE ${readers})
    target_link_libraries(khist_recording PRIVATE PkgConfig::RECORDINGS)
    target_compile_definitions(khist_recording PRIVATE KHIST_RECORDINGS)
endif()

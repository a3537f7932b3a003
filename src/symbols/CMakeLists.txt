option(KHIST_X86_DECODER "Time x86-64 functions that exceptions may pass through (needs Zydis)" ON)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw zlib)
khist_module(symbols khist_sys PkgConfig::LIBDW)
if(KHIST_X86_DECODER AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    find_library(ZYDIS_LIBRARY Zydis REQUIRED)
    target_link_libraries(khist_symbols PRIVATE ${ZYDIS_LIBRARY})
    target_compile_definitions(khist_symbols PUBLIC KHIST_X86_DECODER)
endif()

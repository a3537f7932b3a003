pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw zlib)
khist_module(elf khist_sys PkgConfig::LIBDW)
target_compile_definitions(khist_elf PRIVATE KHIST_MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}")

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw zlib liblzma)
# For Rust's names. It is a static library, of which only the demangler is linked.
find_library(IBERTY_LIBRARY iberty REQUIRED)
khist_module(elf khist_sys PkgConfig::LIBDW ${IBERTY_LIBRARY})
target_compile_definitions(khist_elf PRIVATE KHIST_MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}"
    HAVE_DECL_BASENAME=1)

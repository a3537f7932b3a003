pkg_check_modules(TRACEEVENT REQUIRED IMPORTED_TARGET GLOBAL libtraceevent)
pkg_check_modules(TRACEFS REQUIRED IMPORTED_TARGET GLOBAL libtracefs)
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf)
khist_module(event khist_sys PkgConfig::TRACEEVENT PkgConfig::TRACEFS PkgConfig::LIBBPF)

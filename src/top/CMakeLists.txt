pkg_check_modules(curses REQUIRED IMPORTED_TARGET ncursesw)
khist_module(top khist_overview PkgConfig::curses)

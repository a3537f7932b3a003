# Boost.Iostreams is small, and the libraries behind it are loaded for libdw anyway.
find_library(BOOST_IOSTREAMS boost_iostreams REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL zlib liblzma libzstd)
khist_module(input khist_sys "${BOOST_IOSTREAMS}" PkgConfig::CODECS)

pkg_check_modules(TRACEEVENT REQUIRED IMPORTED_TARGET GLOBAL libtraceevent)
pkg_check_modules(TRACEFS REQUIRED IMPORTED_TARGET GLOBAL libtracefs)
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf)
khist_module(event khist_hist PkgConfig::TRACEEVENT PkgConfig::TRACEFS PkgConfig::LIBBPF)

# The names of the target's syscalls. Their numbers come from the same header.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" syscalls "${macros}")
list(FILTER syscalls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(SORT syscalls)
list(TRANSFORM syscalls REPLACE "#define __NR_(.+)" "{\"\\1\", __NR_\\1},\n")
list(JOIN syscalls "" syscalls)
file(CONFIGURE OUTPUT syscall_list.inc CONTENT "${syscalls}")
target_include_directories(khist_event PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

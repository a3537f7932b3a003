# How every target is compiled and linked.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(KHIST_WARNINGS -Wall -Wextra -Wconversion)
if(KHIST_WERROR)
    list(APPEND KHIST_WARNINGS -Werror)
endif()
add_compile_options(${KHIST_WARNINGS} -Wno-missing-field-initializers)
# g++ 12 finds an overlap in std::string's own code. What it takes for uninitialised depends on
# what it inlined, which differs between architectures and must not stop a user's build.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-error=maybe-uninitialized>")

if(NOT CMAKE_BUILD_TYPE AND NOT KHIST_SANITIZE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# khist runs as root and parses files from elsewhere.
add_compile_options("$<$<CONFIG:Release>:-fstack-protector-strong>")
# Some compilers, such as Ubuntu's, set a level of their own when they optimise.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_FLAGS -O2)
check_symbol_exists(_FORTIFY_SOURCE "" compiler_fortifies)
unset(CMAKE_REQUIRED_FLAGS)
if(NOT compiler_fortifies)
    add_compile_definitions("$<$<CONFIG:Release>:_FORTIFY_SOURCE=2>")
endif()
add_link_options("$<$<CONFIG:Release>:LINKER:-z,relro,-z,now>")

# Every library that is loaded and every page that is relocated costs time at start-up.
add_compile_options("$<$<CONFIG:Release>:-ffunction-sections;-fdata-sections>")
add_link_options(LINKER:--as-needed "$<$<CONFIG:Release>:LINKER:--gc-sections,-O1>")

if(KHIST_SANITIZE)
    # One build serves the unit tests and the fuzzers. It is not optimised, because compiling
    # takes far longer than running.
    add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
        -gline-tables-only -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=address,undefined,fuzzer-no-link)
endif()

if(KHIST_STATIC)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    set(PKG_CONFIG_ARGN --static)
    add_link_options(-static)
    add_compile_options(-O2) # With -O3 it is too large for scripts/package.
    # These need libraries that are large, or that Debian has only in shared form.
    foreach(feature KHIST_RECORDINGS KHIST_SERVE KHIST_X86_DECODER)
        set(${feature} OFF CACHE BOOL "Off in a static build")
    endforeach()
endif()

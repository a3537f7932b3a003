cmake_minimum_required(VERSION 3.22)
project(khist VERSION 0.1.0 LANGUAGES C CXX
    DESCRIPTION "histograms of anything the Linux kernel can trace")

option(KHIST_TESTS "Build the tests" ON)
option(KHIST_WERROR "Fail the build on a warning, as CI does" OFF)
option(KHIST_STATIC "Link the program statically" OFF)
option(KHIST_SANITIZE "Build with ASan and UBSan, and build the fuzzers (needs clang)" OFF)

include(GNUInstallDirs)
include(cmake/flags.cmake)
add_compile_definitions(KHIST_VERSION="${PROJECT_VERSION}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

# khist_module(FOLDER [LIBRARY...]): the sources in src/FOLDER, as a library that the program and
# the unit tests link.
function(khist_module folder)
    string(REPLACE "/" "_" name "khist_${folder}")
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
    # Debian has no static fmt library.
    target_link_libraries(${name} PUBLIC fmt::fmt$<$<BOOL:${KHIST_STATIC}>:-header-only> ${ARGN})
    set_property(GLOBAL APPEND PROPERTY KHIST_MODULES ${name})
endfunction()

add_subdirectory(src)
if(KHIST_STATIC)
    target_sources(khist PRIVATE cmake/static_users.c)
endif()
include(cmake/install.cmake)
if(KHIST_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

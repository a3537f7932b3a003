cmake_minimum_required(VERSION 3.22)
project(khist VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
add_compile_options(-Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers)

add_compile_definitions(KHIST_VERSION="${PROJECT_VERSION}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

option(KHIST_TESTS "Build the tests" ON)

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

# khist_module(FOLDER [LIBRARY...]): the sources in src/FOLDER, as a library that the program and
# the unit tests link.
function(khist_module folder)
    string(REPLACE "/" "_" name "khist_${folder}")
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PUBLIC fmt::fmt ${ARGN})
endfunction()

add_subdirectory(src)
if(KHIST_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

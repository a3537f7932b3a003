# The target khist_libperf: the system's libperf, else tools/lib/perf from a kernel source archive.
#
# libperf passes no flags to perf_event_open, so it can neither count in a cgroup nor close its
# descriptors on exec. Either way, its one use of syscall() is therefore renamed to
# khist_perf_event_open(), which counter_group.cpp defines.

set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home AND DEFINED ENV{HOME})
    set(cache_home "$ENV{HOME}/.cache")
elseif(NOT cache_home)
    set(cache_home "${PROJECT_BINARY_DIR}")
endif()
set(KHIST_LIBPERF_CACHE "${cache_home}/khist" CACHE PATH
    "Where libperf's source is unpacked, for all build folders to share")
set(KHIST_KERNEL_SOURCE "" CACHE FILEPATH
    "The kernel source archive to take libperf from (default: the system's library, else the newest in /usr/src)")

# The shared library hides perf_evsel__apply_filter, so only the static one will do.
function(use_system_libperf)
    set(renamed "${CMAKE_CURRENT_BINARY_DIR}/libperf.a")
    add_custom_command(OUTPUT "${renamed}" DEPENDS "${LIBPERF_ARCHIVE}" VERBATIM
        COMMAND "${CMAKE_OBJCOPY}" --redefine-sym syscall=khist_perf_event_open
                "${LIBPERF_ARCHIVE}" "${renamed}")
    # It is installed without the library that it polls with. khist never polls through it.
    set(no_polling "${CMAKE_CURRENT_BINARY_DIR}/no_polling.c")
    set(functions add exit filter grow init poll)
    list(TRANSFORM functions REPLACE ".+" "__attribute__((weak)) void fdarray__\\0(void) {}\n")
    string(JOIN "" code ${functions})
    file(CONFIGURE OUTPUT "${no_polling}" CONTENT "${code}")
    add_library(khist_libperf STATIC "${no_polling}" "${renamed}")
    target_include_directories(khist_libperf SYSTEM INTERFACE "${LIBPERF_INCLUDE}")
    target_link_libraries(khist_libperf INTERFACE "${renamed}" "$<TARGET_FILE:khist_libperf>")
endfunction()

# Sets `tools` to the unpacked folder. A tree appears there whole or not at all.
function(unpack_kernel_tools archive)
    get_filename_component(name "${archive}" NAME)
    file(SIZE "${archive}" size)
    set(tree "${KHIST_LIBPERF_CACHE}/${name}-${size}")
    if(NOT EXISTS "${tree}")
        file(LOCK "${KHIST_LIBPERF_CACHE}" DIRECTORY GUARD FUNCTION)
    endif()
    if(NOT EXISTS "${tree}")
        message(STATUS "Unpacking libperf from ${archive}")
        file(REMOVE_RECURSE "${tree}.part")
        file(MAKE_DIRECTORY "${tree}.part")
        execute_process(COMMAND_ERROR_IS_FATAL ANY
            COMMAND tar -xf "${archive}" -C "${tree}.part" --strip-components=2 --no-same-owner
                    --wildcards --no-wildcards-match-slash
                    */tools/lib/perf */tools/lib/api/fd */tools/lib/zalloc.c
                    */tools/include */tools/arch/*/include)
        file(RENAME "${tree}.part" "${tree}")
    endif()
    set(tools "${tree}" PARENT_SCOPE)
endfunction()

function(build_libperf archive)
    unpack_kernel_tools("${archive}")
    string(REGEX REPLACE "^(x86_64|i.86)$" "x86" arch "${CMAKE_SYSTEM_PROCESSOR}")
    string(REPLACE "aarch64" "arm64" arch "${arch}")
    file(GLOB sources "${tools}/lib/perf/*.c")
    add_library(khist_libperf STATIC ${sources} "${tools}/lib/zalloc.c" "${tools}/lib/api/fd/array.c")
    target_include_directories(khist_libperf SYSTEM PUBLIC "${tools}/lib/perf/include")
    target_include_directories(khist_libperf PRIVATE "${tools}/lib" "${tools}/include"
        "${tools}/arch/${arch}/include" "${tools}/arch/${arch}/include/uapi" "${tools}/include/uapi")
    target_compile_definitions(khist_libperf PRIVATE _GNU_SOURCE syscall=khist_perf_event_open)
    target_compile_options(khist_libperf PRIVATE -w -fno-strict-aliasing -fno-sanitize=undefined)
    set_target_properties(khist_libperf PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
endfunction()

find_library(LIBPERF_ARCHIVE libperf.a)
find_path(LIBPERF_INCLUDE perf/evlist.h)
file(GLOB archives /usr/src/linux-source-*.tar.xz)
list(SORT archives COMPARE NATURAL)
if(KHIST_KERNEL_SOURCE)
    build_libperf("${KHIST_KERNEL_SOURCE}")
elseif(LIBPERF_ARCHIVE AND LIBPERF_INCLUDE)
    use_system_libperf()
elseif(archives)
    list(GET archives -1 newest)
    build_libperf("${newest}")
else()
    message(FATAL_ERROR "libperf is missing. Install Debian's linux-source package, or set "
                        "KHIST_KERNEL_SOURCE to a kernel source archive.")
endif()

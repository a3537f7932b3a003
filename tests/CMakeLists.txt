set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

find_package(doctest REQUIRED)
add_library(unit_main OBJECT unit/main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)

# The tests in unit/FOLDER become the program unit_FOLDER, which links the module khist_FOLDER.
add_custom_target(unit_tests)
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_LIST_DIR}/unit" "unit/*")
list(FILTER folders EXCLUDE REGEX "\\.")
foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS "unit/${folder}/*.cpp")
    add_executable(unit_${folder} ${sources})
    target_link_libraries(unit_${folder} PRIVATE unit_main khist_${folder})
    target_compile_definitions(unit_${folder} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
        KHIST_SHARED_TRACES="${PROJECT_SOURCE_DIR}/../shared/traces")
    add_test(NAME ${folder} COMMAND unit_${folder})
    add_dependencies(unit_tests unit_${folder})
endforeach()

# fuzz/NAME.cpp becomes the program fuzz_NAME, which may use any module.
if(KHIST_SANITIZE)
    add_custom_target(fuzzers)
    get_property(modules GLOBAL PROPERTY KHIST_MODULES)
    file(GLOB sources CONFIGURE_DEPENDS "fuzz/*.cpp")
    foreach(source IN LISTS sources)
        get_filename_component(name "${source}" NAME_WE)
        add_executable(fuzz_${name} "${source}")
        target_link_libraries(fuzz_${name} PRIVATE ${modules} -fsanitize=fuzzer)
        add_dependencies(fuzzers fuzz_${name})
    endforeach()
endif()

# The programs that the live tests trace, one folder of workloads/ each. Tests name their functions
# and count their calls, so the compiler sees each source as it is written.
set(CMAKE_UNITY_BUILD OFF)
add_custom_target(workloads)
file(GLOB workloads CONFIGURE_DEPENDS "workloads/*/CMakeLists.txt")
foreach(workload IN LISTS workloads)
    get_filename_component(folder "${workload}" DIRECTORY)
    add_subdirectory("${folder}")
    get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
    if(targets)
        add_dependencies(workloads ${targets})
    endif()
endforeach()

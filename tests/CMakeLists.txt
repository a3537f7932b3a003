find_package(doctest REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(unit_main OBJECT unit/main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)

# The tests in unit/FOLDER become the program unit_FOLDER, which links the module khist_FOLDER.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_LIST_DIR}/unit" "unit/*")
list(FILTER folders EXCLUDE REGEX "\\.")
foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS "unit/${folder}/*.cpp")
    add_executable(unit_${folder} ${sources})
    target_link_libraries(unit_${folder} PRIVATE unit_main khist_${folder})
    target_compile_definitions(unit_${folder} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
        KHIST_SHARED_TRACES="${PROJECT_SOURCE_DIR}/../shared/traces")
    add_test(NAME ${folder} COMMAND unit_${folder})
endforeach()

# The programs that the live tests trace, one folder of workloads/ each.
file(GLOB workloads CONFIGURE_DEPENDS "workloads/*/CMakeLists.txt")
foreach(workload IN LISTS workloads)
    get_filename_component(folder "${workload}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()

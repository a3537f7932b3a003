find_package(doctest REQUIRED)

add_library(unit_main OBJECT unit/main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)

# khist_unit_test(FOLDER LIBRARY...): the tests in unit/FOLDER, as the program unit_FOLDER.
function(khist_unit_test folder)
    file(GLOB sources CONFIGURE_DEPENDS "unit/${folder}/*.cpp")
    add_executable(unit_${folder} ${sources})
    target_link_libraries(unit_${folder} PRIVATE unit_main ${ARGN})
    target_compile_definitions(unit_${folder} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
        KHIST_SHARED_TRACES="${PROJECT_SOURCE_DIR}/../shared/traces")
    add_test(NAME ${folder} COMMAND unit_${folder})
endfunction()

khist_unit_test(sys khist_sys)

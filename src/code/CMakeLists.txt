option(KHIST_X86_DECODER "Time x86-64 functions that exceptions may pass through (needs Zydis)" ON)

khist_module(code khist_elf)
if(KHIST_X86_DECODER AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    find_library(ZYDIS_LIBRARY Zydis REQUIRED)
    target_link_libraries(khist_code PRIVATE ${ZYDIS_LIBRARY})
    target_compile_definitions(khist_code PUBLIC KHIST_X86_DECODER)
endif()

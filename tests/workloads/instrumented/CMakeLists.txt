# For LTTng: its liblttng-ust-cyg-profile.so reports each entry and exit.
add_executable(instrumented instrumented.c)
target_compile_options(instrumented PRIVATE -finstrument-functions -fPIE
    "$<$<C_COMPILER_ID:GNU>:-finstrument-functions-exclude-function-list=lttng>")
target_link_options(instrumented PRIVATE -pie -Wl,--build-id)
find_library(LTTNG_UST_LIBRARY lttng-ust REQUIRED)
target_link_libraries(instrumented PRIVATE ${LTTNG_UST_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(instrumented PRIVATE .)

find_program(BPF_CLANG clang REQUIRED)
find_program(BPF_STRIP NAMES llvm-strip REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(bpf_flags -D__TARGET_ARCH_arm64)
else()
    set(bpf_flags -D__TARGET_ARCH_x86)
endif()
# The BPF target has no system headers of its own, so it borrows the target machine's.
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE system_headers)
list(APPEND bpf_flags -target bpf -mcpu=v3 -O2 -g -fno-builtin ${system_headers}
    ${KHIST_WARNINGS} -Wno-unused-parameter)
# scripts/lint checks the program with the same flags.
list(JOIN bpf_flags "\n" flag_lines)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/bpf_flags.txt" CONTENT "${flag_lines}\n")

# Block placement can make a loop's last block fall through into its first, which 6.1 refuses
# ("back-edge from insn").
list(APPEND bpf_flags -mllvm -disable-block-placement)

set(bpf_source "${PROJECT_SOURCE_DIR}/bpf/kernel/khist.bpf.c")
add_custom_command(OUTPUT khist.skel.h
    COMMAND "${BPF_CLANG}" ${bpf_flags} "-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=."
        -MD -MF khist.bpf.d -MT khist.skel.h -c "${bpf_source}" -o khist.bpf.o
    COMMAND "${BPF_STRIP}" -g khist.bpf.o
    COMMAND "${BPFTOOL}" gen skeleton khist.bpf.o name khist_bpf > khist.skel.new
    COMMAND "${CMAKE_COMMAND}" -E rename khist.skel.new khist.skel.h
    DEPENDS "${bpf_source}" DEPFILE khist.bpf.d VERBATIM)

khist_module(collect/bpf khist_catalog khist_collect khist_collect_specialise khist_collect_step khist_symbols)
target_sources(khist_collect_bpf PRIVATE khist.skel.h)
target_include_directories(khist_collect_bpf SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

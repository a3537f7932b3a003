// Writing BPF instructions by hand.
#pragma once

#include <linux/bpf.h>

#include <cstdint>

inline bpf_insn make(unsigned code, uint64_t destination, uint64_t source, int64_t offset = 0,
                     int64_t immediate = 0) {
    bpf_insn made{.code = static_cast<uint8_t>(code),
                  .off = static_cast<int16_t>(offset),
                  .imm = static_cast<int32_t>(immediate)};
    made.dst_reg = destination & 15;
    made.src_reg = source & 15;
    return made;
}

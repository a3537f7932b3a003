#include "collect/bpf/block_letters.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "sys/error.hpp"

namespace khist {

// This follows blk_fill_rwbs(). Each addition to that came with a type or a tracepoint, which shows
// whether this kernel has it.
void describe_block_letters(const KernelTypes& types, khist_kernel& out) {
    std::fill(std::begin(out.operation_letters), std::end(out.operation_letters), __u32{'N'});
    const auto name = [&](const char* operation, std::string_view letters) {
        const auto number = types.enumerator("req_op", operation);
        if (const auto older = types.enumerator("req_opf", operation);
            number.value_or(older.value_or(KHIST_BLOCK_OPERATIONS)) < KHIST_BLOCK_OPERATIONS)
            std::memcpy(&out.operation_letters[number.value_or(older.value_or(0))], letters.data(),
                        letters.size());
    };
    name("REQ_OP_READ", "R");
    name("REQ_OP_WRITE", "W");
    name("REQ_OP_FLUSH", "F");
    name("REQ_OP_DISCARD", "D");
    name("REQ_OP_SECURE_ERASE", "DE");
    if (types.find("struct blk_io_trace2"))
        name("REQ_OP_WRITE_ZEROES", "WZ");
    if (types.tracepoint("blk_zone_append_update_request_bio")) {
        name("REQ_OP_ZONE_APPEND", "ZA");
        name("REQ_OP_ZONE_RESET", "ZR");
        name("REQ_OP_ZONE_RESET_ALL", "ZRA");
        name("REQ_OP_ZONE_FINISH", "ZF");
        name("REQ_OP_ZONE_OPEN", "ZO");
        name("REQ_OP_ZONE_CLOSE", "ZC");
    }

    const auto preflush = types.enumerator("req_flag_bits", "__REQ_PREFLUSH");
    if (!preflush)
        fail("khist cannot work out rwbs on this kernel", "use op");
    out.preflush_bit = static_cast<__u8>(*preflush);
    const auto record =
        types.find("struct trace_event_raw_block_rq").value_or(CType{}).member("rwbs");
    const bool shows_atomic = record && record->type().size > 8;
    constexpr std::array<std::pair<const char*, char>, KHIST_BLOCK_FLAGS> last_first{
        {{"__REQ_ATOMIC", 'U'},
         {"__REQ_META", 'M'},
         {"__REQ_SYNC", 'S'},
         {"__REQ_RAHEAD", 'A'},
         {"__REQ_FUA", 'F'}}};
    constexpr __u8 never_set = 63;
    for (size_t index = 0; index < last_first.size(); ++index) {
        const auto [flag, letter] = last_first.at(index);
        const auto bit =
            letter != 'U' || shows_atomic ? types.enumerator("req_flag_bits", flag) : std::nullopt;
        out.flag_bits[index] = static_cast<__u8>(bit.value_or(never_set));
        out.flag_letters[index] = static_cast<__u8>(letter);
    }
}

} // namespace khist

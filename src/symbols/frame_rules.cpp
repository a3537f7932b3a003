#include "symbols/frame_rules.hpp"

#include <dwarf.h>

#include <algorithm>
#include <array>

#include "elf/go.hpp"

namespace khist {
namespace {

using Ops = std::span<const Dwarf_Op>;

#ifdef __aarch64__
constexpr int dwarf_frame_pointer = 29;
constexpr int dwarf_spare = 30;

std::optional<uint8_t> place_of_register(Dwarf_Word number) {
    return number <= KHIST_SP ? std::optional(static_cast<uint8_t>(number)) : std::nullopt;
}

/// The vDSO's return from a signal handler has no unwind information. It runs with the stack
/// pointer at the kernel's struct rt_sigframe.
std::optional<khist_rule> rule_of_signal_return(const ElfFile& file, uint64_t address) {
    constexpr int32_t registers_at = 312;
    for (const auto& [name, symbol] : file.symbols(SHT_DYNSYM))
        if (name == "__kernel_rt_sigreturn" && address + 1 - symbol.st_value <= 8)
            return khist_rule{.offset = registers_at + KHIST_SP * 8,
                              .at = {registers_at + KHIST_PC * 8, registers_at + KHIST_FP * 8,
                                     registers_at + KHIST_SPARE * 8},
                              .where = {KHIST_NEAR_BASE, KHIST_NEAR_BASE, KHIST_NEAR_BASE},
                              .base = KHIST_SP,
                              .flags = KHIST_INDIRECT | KHIST_SIGNAL_FRAME};
    return std::nullopt;
}
#else
constexpr int dwarf_frame_pointer = 6;
constexpr int dwarf_spare = 3;

std::optional<uint8_t> place_of_register(Dwarf_Word number) {
    constexpr std::array<uint8_t, 16> places{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0};
    return number < places.size() ? std::optional(places.at(number)) : std::nullopt;
}

std::optional<khist_rule> rule_of_signal_return(const ElfFile& /*file*/, uint64_t /*address*/) {
    return std::nullopt;
}
#endif

struct RegisterSum {
    uint8_t place;
    int32_t offset;
};

std::optional<RegisterSum> as_register_sum(const Dwarf_Op& op) {
    const bool is_short = op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31;
    const auto place = is_short ? place_of_register(op.atom - Dwarf_Word{DW_OP_breg0})
                       : op.atom == DW_OP_bregx ? place_of_register(op.number)
                                                : std::nullopt;
    if (!place)
        return std::nullopt;
    return RegisterSum{*place, static_cast<int32_t>(is_short ? op.number : op.number2)};
}

/// One expression serves all linkage stubs: late in each, one more word is on the stack.
std::optional<int32_t> pushed_by_stub(Ops ops, uint64_t address) {
    constexpr size_t threshold_at = 3;
    constexpr std::array<uint8_t, 8> shape{DW_OP_breg16, DW_OP_lit15, DW_OP_and, DW_OP_lit0,
                                           DW_OP_ge,     DW_OP_lit3,  DW_OP_shl, DW_OP_plus};
    if (ops.size() != shape.size())
        return std::nullopt;
    for (size_t i = 0; i < shape.size(); ++i)
        if (i != threshold_at && ops[i].atom != shape.at(i))
            return std::nullopt;
    return static_cast<int>(address % 16) >= ops[threshold_at].atom - DW_OP_lit0 ? 8 : 0;
}

bool translate_cfa(Ops ops, uint64_t address, khist_rule& rule) {
    const auto sum = ops.empty() ? std::nullopt : as_register_sum(ops.front());
    if (!sum)
        return false;
    rule.base = sum->place;
    rule.offset = sum->offset;
    ops = ops.subspan(1);
    if (const auto pushed = pushed_by_stub(ops, address)) {
        rule.offset += *pushed;
        return true;
    }
    if (!ops.empty() && ops.front().atom == DW_OP_deref) {
        rule.flags |= KHIST_INDIRECT;
        ops = ops.subspan(1);
        if (ops.size() == 1 && ops.front().atom == DW_OP_plus_uconst) {
            rule.addend = static_cast<int16_t>(ops.front().number);
            return ops.front().number <= INT16_MAX;
        }
    }
    return ops.empty();
}

bool translate_saved(Ops ops, khist_saved which, khist_rule& rule) {
    const auto set = [&](khist_whereabouts where, auto at) {
        rule.where[which] = static_cast<uint8_t>(where);
        rule.at[which] = static_cast<int32_t>(at);
        return true;
    };
    if (ops.size() == 1 && ops[0].atom == DW_OP_regx) {
        const auto place = place_of_register(ops[0].number);
        return place && set(KHIST_IN_REGISTER, *place);
    }
    if (ops[0].atom != DW_OP_call_frame_cfa || ops.size() > 2)
        return false;
    if (ops.size() == 1 || ops[1].atom == DW_OP_plus_uconst)
        return set(KHIST_NEAR_CFA, ops.size() == 1 ? 0 : ops[1].number);
    const auto sum = as_register_sum(ops[1]);
    return sum && sum->place == rule.base && set(KHIST_NEAR_BASE, sum->offset);
}

khist_rule translate_frame(Dwarf_Frame* frame, uint64_t address) {
    constexpr khist_rule unsupported{.flags = KHIST_UNSUPPORTED};
    bool is_signal = false;
    const int return_register = dwarf_frame_info(frame, nullptr, nullptr, &is_signal);
    khist_rule rule{.flags = static_cast<uint16_t>(is_signal ? KHIST_SIGNAL_FRAME : 0)};
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !translate_cfa({ops, count}, address, rule))
        return unsupported;
    for (const auto& [which, number] : {std::pair(KHIST_SAVED_PC, return_register),
                                        std::pair(KHIST_SAVED_FP, dwarf_frame_pointer),
                                        std::pair(KHIST_SAVED_SPARE, dwarf_spare)}) {
        std::array<Dwarf_Op, 3> room{};
        if (dwarf_frame_register(frame, number, room.data(), &ops, &count) != 0)
            return unsupported;
        // Without operations, a register is undefined, or with a null pointer it is unchanged.
        if (count == 0 && which == KHIST_SAVED_PC) {
            if (ops != nullptr)
                return {.flags = KHIST_OUTERMOST};
            room[0] = {.atom = DW_OP_regx, .number = static_cast<Dwarf_Word>(number)};
            ops = room.data();
            count = 1;
        }
        if (count != 0 && !translate_saved({ops, count}, which, rule) && which != KHIST_SAVED_SPARE)
            return unsupported;
    }
    return rule;
}

} // namespace

khist_rule frame_pointer_rule() {
    khist_rule rule{};
    khist_assume_frame_pointer(&rule);
    return rule;
}

bool keeps_frame_pointer(const khist_rule& rule) {
    return rule.where[KHIST_SAVED_FP] == KHIST_NEAR_CFA &&
           rule.at[KHIST_SAVED_PC] == rule.at[KHIST_SAVED_FP] + 8 &&
           (rule.base == KHIST_FP || KHIST_PUSHED_BY_CALL == 0);
}

FrameRules::FrameRules(const ElfFile& file, const Location& location)
    : file_(file), location_(location), frames_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end) {}

/// Go's say nothing of the frame pointer, which leads across its switches of stacks.
Dwarf_CFI* FrameRules::debug_frames() {
    if (!std::exchange(has_sought_debug_frames_, true) && !is_go_program(file_)) {
        if (file_.section(".debug_frame") == nullptr)
            debug_ = open_debug_file(file_, location_);
        if (const ElfFile& holder = debug_ ? *debug_ : file_;
            holder.section(".debug_frame") != nullptr)
            dwarf_.reset(dwarf_begin_elf(holder.handle(), DWARF_C_READ, nullptr));
        else
            debug_.reset();
    }
    return dwarf_getcfi(dwarf_.get());
}

khist_rule FrameRules::at(uint64_t address) {
    if (const auto rule =
            location_.path.empty() ? rule_of_signal_return(file_, address) : std::nullopt)
        return *rule;
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(frames_.get(), address, &frame) == 0 ||
        dwarf_cfi_addrframe(debug_frames(), address, &frame) == 0) {
        const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
        return translate_frame(frame, address);
    }
    // The dynamic linker's first few instructions have none, and make its first calls.
    constexpr uint64_t length_of_start = 96;
    if (const uint64_t entry = file_.header().e_entry;
        entry != 0 && address - entry < length_of_start && !is_go_program(file_))
        return {.flags = KHIST_OUTERMOST};
    return frame_pointer_rule();
}

} // namespace khist

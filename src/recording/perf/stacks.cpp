#include "recording/perf/stacks.hpp"

#include <fmt/format.h>

#include "recording/frames.hpp"

namespace khist::perf_data {

bool Stacks::can_unwind(const Attribute& attribute) const {
    return attribute.copies_stacks() && !origin_.swapped && Unwinder::knows(header_.machine);
}

std::optional<std::string> Stacks::remedy_for(const Attribute& attribute, StackSide side) const {
    if (side == StackSide::user && can_unwind(attribute))
        return std::nullopt;
    // A sample without a chain still has its innermost frame. A tracepoint's would be the tracer's.
    if (!attribute.has(PERF_SAMPLE_CALLCHAIN) &&
        (attribute.type == PERF_TYPE_TRACEPOINT || !attribute.has(PERF_SAMPLE_IP)))
        return "record with perf record -g";
    if (side == StackSide::user && attribute.lacks_user_frames)
        return "record with perf record --call-graph fp, or pipe perf script into khist --input -";
    return std::nullopt;
}

void Stacks::read_frames(const Sample& sample, StackSide side) {
    const bool wants_user = side == StackSide::user;
    frames_.clear();
    if (wants_user && can_unwind(*sample.attribute))
        return unwinder_.unwind(sample, header_.machine, frames_);
    bool is_wanted = sample.mode == (wants_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);
    if (sample.chain.empty() && is_wanted && sample.attribute->type != PERF_TYPE_TRACEPOINT)
        frames_.push_back(sample.ip);
    for (Cursor chain(origin_, sample.chain); chain.left() > 0;) {
        const uint64_t word = chain.u64();
        if (word >= PERF_CONTEXT_MAX)
            is_wanted = word == (wants_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL);
        else if (is_wanted && word != 0)
            frames_.push_back(word);
    }
}

uint64_t Stacks::hash(const Sample& sample, StackSide side) {
    read_frames(sample, side);
    // The same addresses have other names in another process, and a tracepoint's are trimmed.
    frames_.push_back(side == StackSide::user ? processes_.layout_of(sample.pid)
                                              : UINT64_MAX - sample.attribute->type);
    return hash_of_frames(frames_);
}

std::string Stacks::name_kernel_frame(uint64_t address, uint64_t place) {
    if (!symbols_)
        symbols_.emplace(kallsyms_());
    const std::string name = symbols_->name(place);
    return name.starts_with("0x") ? fmt::format("{:#x}", address) : name;
}

std::string Stacks::name(const Sample& sample, StackSide side) {
    read_frames(sample, side);
    std::vector<std::string> names;
    for (const uint64_t address : frames_) {
        // A return address lies past its call, which may be its function's last instruction.
        const uint64_t place = address - (names.empty() ? 0 : 1);
        if (side == StackSide::kernel)
            names.push_back(name_kernel_frame(address, place));
        else if (address == cut_mark && !names.empty())
            names.emplace_back(truncated_frame);
        else if (const auto mapped = processes_.place_of(sample.pid, place))
            names.push_back(binaries_.open(*mapped->binary).name_at(mapped->offset));
        else
            names.emplace_back(unknown_frame);
    }
    // A sample may fall in any code, even a tracer's.
    const std::string joined = join_frames(std::move(names));
    return side == StackSide::kernel && sample.attribute->type == PERF_TYPE_TRACEPOINT
               ? without_tracer_frames(joined)
               : joined;
}

} // namespace khist::perf_data

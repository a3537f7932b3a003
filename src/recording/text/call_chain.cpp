#include "recording/text/call_chain.hpp"

#include "recording/frames.hpp"
#include "recording/text/numbers.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// Cuts the "(file)" off the end. Both a C++ name and a path may have parentheses of their own.
std::string_view take_file(std::string_view& text) {
    size_t open = std::string_view::npos;
    for (const std::string_view start : {"(/", "([", "(inlined)"})
        open = std::min(open, text.find(start));
    if (open == std::string_view::npos || !text.ends_with(')'))
        return {};
    const std::string_view file = text.substr(open + 1, text.size() - open - 2);
    text = trim(text.substr(0, open));
    return file;
}

bool is_kernel_file(std::string_view file) {
    return file.starts_with("[kernel") || file.find("/vmlinux") != std::string_view::npos ||
           file.ends_with(".ko") || file.find(".ko.") != std::string_view::npos;
}

} // namespace

bool CallChain::is_frame(std::string_view text) {
    text = trim(text);
    return printed_number(text.substr(0, text.find(' ')), 16).has_value();
}

void CallChain::add(std::string_view text) {
    constexpr size_t deepest = 8192; // More than fit in one of perf's records.
    text = trim(text);
    const std::string_view digits = text.substr(0, text.find(' '));
    const std::optional<uint64_t> address = printed_number(digits, 16);
    if (!address)
        return;
    std::string_view symbol = trim(text.substr(digits.size()));
    const std::string_view file = take_file(symbol);
    symbol = symbol.substr(0, std::min(symbol.rfind("+0x"), symbol.find("@@")));
    // No kernel is in the last pages, where a walk through user space may end.
    const bool in_kernel = (*address >> 56 == 0xff && *address < -4096ULL && sides_[1].empty()) ||
                           is_kernel_file(file);
    std::vector<std::string>& frames = sides_.at(in_kernel ? 0 : 1);
    if (frames.size() == deepest)
        return;
    if (!symbol.empty() && symbol != unknown_frame)
        frames.emplace_back(symbol);
    else if (in_kernel || file.empty())
        frames.push_back("0x" + std::string(digits));
    else if (file.starts_with('['))
        frames.emplace_back(file);
    else
        frames.push_back('[' + std::string(file.substr(file.rfind('/') + 1)) + ']');
}

std::string CallChain::stack(StackSide side) const {
    std::string joined = join_frames(sides_.at(static_cast<size_t>(side)));
    return side == StackSide::kernel ? without_tracer_frames(std::move(joined)) : joined;
}

} // namespace khist

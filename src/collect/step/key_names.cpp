#include "collect/step/key_names.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "bpf/arithmetic.h"
#include "collect/step/frame_keys.hpp"
#include "event/block.hpp"
#include "event/disks.hpp"
#include "plan/operand.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::string sockaddr_name(std::string_view bytes) {
    const int family = bytes[0] | bytes[1]; // In either byte order.
    if (family == AF_INET6 && bytes.size() >= offsetof(sockaddr_in6, sin6_scope_id))
        return ip_name(bytes.substr(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)));
    if (family == AF_INET)
        return ip_name(bytes.substr(offsetof(sockaddr_in, sin_addr), sizeof(in_addr)));
    return fmt::format("[family {}]", family);
}

std::string array_name(const Field& field, std::string_view bytes) {
    if (field.display == Field::Display::sockaddr && bytes.size() >= sizeof(sockaddr_in))
        return sockaddr_name(bytes);
    if (field.display == Field::Display::ip && (bytes.size() == 4 || bytes.size() == 16))
        return ip_name(bytes);
    std::string name;
    for (const char byte : bytes)
        name += fmt::format("{}{:02x}", name.empty() ? "" : ":", static_cast<unsigned char>(byte));
    return name;
}

std::string text_name(const Field& field, std::string_view bytes) {
    const std::string_view text = bytes.substr(0, bytes.find('\0'));
    if (field.display == Field::Display::rwbs_op)
        return std::string(operation_of_rwbs(text));
    std::string name = printable(text);
    if (text.size() == KHIST_MAX_TEXT_BYTES)
        name += "...";
    // A process may call itself anything, but it cannot pass for one of khist's own keys.
    for (const std::string_view reserved :
         {overflow_key, other_key, irq_key, outside_key, unreadable_key, nobody_key})
        if (name == reserved)
            return "\\x5b" + name.substr(1);
    return name;
}

std::string flags_name(const Field& field, uint64_t bits) {
    std::vector<std::string> names;
    for (const Symbol& flag : field.symbols) {
        if (flag.value != 0 && (bits & flag.value) == flag.value) {
            names.push_back(flag.name);
            bits &= ~flag.value;
        }
    }
    if (bits != 0 || names.empty())
        names.push_back(bits == 0 ? "0" : fmt::format("{:#x}", bits));
    return join(names, "|");
}

std::string number_name(const Operand& operand, uint64_t word, const Namer& namer) {
    const Field& field = operand.field;
    const uint64_t width = ~0ULL >> (64 - operand.type.bytes * 8);
    for (const Symbol& symbol : field.symbols)
        if (((symbol.value ^ word) & width) == 0)
            return printable(symbol.name);
    if (field.display != Field::Display::plain)
        if (const auto name = namer.number(field.display, word))
            return printable(*name);
    // The kernel has the top of the address space, but for the last page, where error numbers are.
    if (namer.address_secret && (word & width) >> 56 == 0xff && word < -4096ULL &&
        (!operand.type.is_signed || field.display != Field::Display::plain))
        return fmt::format("[address {:012x}]", khist_absorb(*namer.address_secret, word) >> 16);
    switch (field.display) {
    case Field::Display::flags:
        return printable(flags_name(field, word & width));
    case Field::Display::ip:
        return ip_name({reinterpret_cast<const char*>(&word), sizeof(in_addr)});
    case Field::Display::disk:
        return fmt::format("{},{}", word >> kernel_minor_bits, word % (1U << kernel_minor_bits));
    case Field::Display::hex:
    case Field::Display::function:
    case Field::Display::kernel_symbol:
        return fmt::format("{:#x}", word & width);
    default:
        return operand.type.is_signed ? std::to_string(static_cast<int64_t>(word))
                                      : std::to_string(word);
    }
}

/// The unit or the container that a cgroup's path names: the innermost, where there are several.
/// Anything else is shown whole.
std::string part_of_path(Field::Display display, const std::string& path) {
    if (display != Field::Display::service && display != Field::Display::container)
        return path;
    constexpr size_t id_digits = 64;
    constexpr size_t short_id_digits = 12;
    constexpr std::string_view lxc_prefix = "lxc.payload.";
    std::string found(nobody_key);
    for (const std::string& name : split(path, "/")) {
        if (display == Field::Display::service) {
            found = is_one_of(name, "*.service *.scope *.socket *.mount *.swap") ? name : found;
            continue;
        }
        found = name.starts_with(lxc_prefix) ? name.substr(lxc_prefix.size()) : found;
        for (const std::string& word : split(name, "-.:"))
            if (word.size() == id_digits &&
                word.find_first_not_of("0123456789abcdef") == std::string::npos)
                found = word.substr(0, short_id_digits);
    }
    return found;
}

/// Nothing if the meaning of a hash is not known.
std::optional<std::string> part_name(const KeyPart& part, const unsigned long long* words,
                                     const Namer& namer) {
    const Field& field = part.operand.field;
    if (names_task(part.operand) && *words == KHIST_BLAME_INTERRUPT)
        return std::string(irq_key);
    if (names_task(part.operand) && *words == KHIST_BLAME_OUTSIDE)
        return std::string(outside_key);
    if (part.is_noted && *words == KHIST_BLAME_NOBODY)
        return std::string(nobody_key);
    if (part.operand.frames != Operand::Frames::all)
        return frame_name(part, words, *namer.meanings);
    const bool is_hash = part.is_hashed() && (part.words == 1 || *words == KHIST_LONG_TEXT);
    if ((part.may_fail && words[part.words] != 0) || (is_hash && words[part.words - 1] == 0))
        return std::string(unreadable_key);
    if (part.kind == KHIST_PART_NUMBER)
        return number_name(part.operand, *words, namer);
    const auto meaning = is_hash ? namer.meanings->find(words[part.words - 1]) : std::nullopt;
    if (is_hash && (!meaning || part.kind >= KHIST_PART_HASH))
        return meaning ? std::optional(printable(part_of_path(field.display, *meaning)))
                       : std::nullopt;
    const std::string_view bytes =
        meaning ? std::string_view(*meaning)
                : std::string_view(reinterpret_cast<const char*>(words),
                                   std::min(part.words * 8, text_capacity(field)));
    return field.kind == Field::Kind::text ? text_name(field, bytes) : array_name(field, bytes);
}

} // namespace

std::string ip_name(std::string_view bytes) {
    constexpr std::string_view mapped_prefix{"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12};
    if (bytes.starts_with(mapped_prefix))
        bytes.remove_prefix(mapped_prefix.size());
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(bytes.size() == 16 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
    return text.data();
}

Key name_key(const Plan& plan, const unsigned long long* words, const Namer& namer) {
    Key key;
    key.reserve(plan.keys.size());
    for (const KeyPart& part : plan.keys) {
        auto name = part_name(part, words + part.first_word, namer);
        if (!name) {
            key.assign(plan.keys.size(), std::string(overflow_key));
            break;
        }
        key.push_back(std::move(*name));
    }
    return key;
}

WorstEvent name_event(const Plan& plan, const unsigned long long* words, const Namer& namer) {
    const auto name = [&](size_t index) {
        const KeyPart& part = plan.shown.at(index);
        return part_name(part, words + part.first_word, namer).value_or(std::string(overflow_key));
    };
    const auto number = [&](ShownPart index) {
        const uint64_t word = words[plan.shown.at(index).first_word];
        return word <= INT32_MAX ? std::optional(static_cast<uint32_t>(word)) : std::nullopt;
    };
    WorstEvent event{.pid = number(shown_pid),
                     .tid = number(shown_tid),
                     .cpu = number(shown_cpu),
                     .key = name_key(plan, words, namer)};
    if (std::string comm = name(shown_comm); !comm.empty())
        event.comm = std::move(comm);
    for (size_t index = 0; index < plan.subject.shown.size(); ++index)
        event.shown[plan.subject.shown[index].name] = name(first_user_shown + index);
    return event;
}

} // namespace khist

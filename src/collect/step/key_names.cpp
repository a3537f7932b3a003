#include "collect/step/key_names.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "event/block.hpp"
#include "plan/operand.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::string ip_name(std::string_view bytes) {
    constexpr std::string_view mapped_prefix{"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12};
    if (bytes.starts_with(mapped_prefix))
        bytes.remove_prefix(mapped_prefix.size());
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(bytes.size() == 16 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
    return text.data();
}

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
    if (text.size() == bytes.size() && text.size() < text_capacity(field))
        name += "...";
    // A process may call itself anything, but it cannot pass for one of khist's own keys.
    for (const std::string_view reserved : {overflow_key, other_key, irq_key, outside_key})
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

std::string number_name(const Operand& operand, uint64_t word, const NameNumber& name_number) {
    const Field& field = operand.field;
    const uint64_t width = ~0ULL >> (64 - operand.type.bytes * 8);
    for (const Symbol& symbol : field.symbols)
        if (((symbol.value ^ word) & width) == 0)
            return printable(symbol.name);
    if (field.display != Field::Display::plain)
        if (const auto name = name_number(field.display, word))
            return printable(*name);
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
    case Field::Display::kernel_stack:
    case Field::Display::user_stack:
        return "[unknown]";
    default:
        return operand.type.is_signed ? std::to_string(static_cast<int64_t>(word))
                                      : std::to_string(word);
    }
}

} // namespace

Key name_key(const Plan& plan, const unsigned long long* words, const NameNumber& name_number) {
    Key key;
    key.reserve(plan.keys.size());
    for (const KeyPart& part : plan.keys) {
        const Field& field = part.operand.field;
        const unsigned long long* first = words + part.first_word;
        const std::string_view bytes(reinterpret_cast<const char*>(first), size_t{part.words} * 8);
        if (names_task(part.operand) && *first == KHIST_BLAME_INTERRUPT)
            key.emplace_back(irq_key);
        else if (names_task(part.operand) && *first == KHIST_BLAME_OUTSIDE)
            key.emplace_back(outside_key);
        else if (field.kind == Field::Kind::text)
            key.push_back(text_name(field, bytes));
        else if (field.kind == Field::Kind::array)
            key.push_back(array_name(field, bytes.substr(0, field.size)));
        else
            key.push_back(number_name(part.operand, *first, name_number));
    }
    return key;
}

} // namespace khist

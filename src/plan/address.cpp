#include "plan/address.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstring>
#include <span>

#include "plan/pointers.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// Whether the field has the first `bits` bits of these bytes from `offset` on.
Condition has_bytes(const Operand& operand, size_t offset, std::span<const uint8_t> bytes,
                    size_t bits) {
    const size_t step = operand.field.type.bytes;
    if (offset + bytes.size() > text_capacity(operand.field) || bytes.size() % step != 0)
        return any_of({});
    std::array<uint8_t, sizeof(in6_addr)> mask_bytes{};
    for (size_t bit = 0; bit < bits; ++bit)
        mask_bytes.at(bit / 8) |= static_cast<uint8_t>(0x80 >> bit % 8);
    std::vector<Condition> parts;
    for (size_t at = 0; at * 8 < bits; at += step) {
        Operand part =
            operand.is_integer() ? operand
            : operand.origin == Operand::Origin::memory
                ? integer_at(
                      operand.inputs.front(), static_cast<int64_t>(operand.number + offset + at),
                      operand.field.type,
                      {.is_user = operand.memory.is_user, .is_checked = operand.memory.is_checked})
                : element_of(operand, (offset + at) / step);
        part.type.is_signed = false;
        uint64_t number = 0;
        uint64_t mask = 0;
        std::memcpy(&number, &bytes[at], step);
        std::memcpy(&mask, &mask_bytes.at(at), step);
        if (mask == part.type.max() || step == 1)
            parts.push_back(in_range(part, number & mask,
                                     number | (~mask & static_cast<uint64_t>(part.type.max()))));
        else
            parts.push_back(in_range(computed(Operation::bit_and, part, constant_operand(mask)),
                                     number & mask, number & mask));
    }
    return all_of(std::move(parts));
}

Condition has_socket_address(const Operand& operand, sa_family_t family, size_t offset,
                             std::span<const uint8_t> bytes, size_t bits) {
    return all_of({has_bytes(operand, 0, {reinterpret_cast<const uint8_t*>(&family), sizeof family},
                             sizeof family * 8),
                   has_bytes(operand, offset, bytes, bits)});
}

} // namespace

bool is_address(const Field& field) {
    return field.display == Field::Display::ip || field.display == Field::Display::sockaddr;
}

Condition has_address(const Operand& operand, const std::string& text) {
    constexpr size_t long_bits = 128;
    constexpr size_t mapping_bits = 96;
    const size_t slash = std::min(text.find('/'), text.size());
    const std::string host = text.substr(0, slash);
    in6_addr address{};
    const bool is_short = inet_pton(AF_INET6, host.c_str(), &address) != 1;
    const Value length = slash == text.size()
                             ? long_bits
                             : parse_number("a network's length", text.substr(slash + 1)) +
                                   (is_short ? mapping_bits : 0);
    if ((is_short && inet_pton(AF_INET6, ("::ffff:" + host).c_str(), &address) != 1) ||
        length > long_bits || length < (is_short ? mapping_bits : 0))
        reject('"' + text + "\" is not an IP address",
               "write one such as 10.0.0.1, 10.0.0.0/8 or fe80::1");
    const auto bits = static_cast<size_t>(length);
    const std::span<const uint8_t> long_form(address.s6_addr);
    const auto short_form = long_form.last(sizeof(in_addr));
    const bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address) && bits >= mapping_bits;
    if (operand.field.display == Field::Display::sockaddr)
        return any_of({is_ipv4
                           ? has_socket_address(operand, AF_INET, offsetof(sockaddr_in, sin_addr),
                                                short_form, bits - mapping_bits)
                           : any_of({}),
                       has_socket_address(operand, AF_INET6, offsetof(sockaddr_in6, sin6_addr),
                                          long_form, bits)});
    if (operand.field.size == sizeof(in_addr))
        return is_ipv4 ? has_bytes(operand, 0, short_form, bits - mapping_bits) : any_of({});
    return has_bytes(operand, 0, long_form, bits);
}

} // namespace khist

#include "event/c_type.hpp"

#include <algorithm>
#include <array>

#include "sys/text.hpp"

namespace khist {
namespace {

struct NamedType {
    std::string_view names;
    uint32_t bytes; ///< 0: as wide as the kernel's long.
    bool is_signed;
};

constexpr std::array<NamedType, 10> named_types{{
    {"s8 __s8 int8_t", 1, true},
    {"u8 __u8 uint8_t bool _Bool", 1, false},
    {"s16 __s16 int16_t", 2, true},
    {"u16 __u16 uint16_t __be16 __le16 umode_t old_uid_t old_gid_t", 2, false},
    {"s32 __s32 int32_t pid_t clockid_t timer_t mqd_t key_t key_serial_t rwf_t", 4, true},
    {"u32 __u32 uint32_t __be32 __le32 uint uid_t gid_t qid_t dev_t", 4, false},
    {"s64 __s64 int64_t loff_t ktime_t", 8, true},
    {"u64 __u64 uint64_t __be64 __le64", 8, false},
    {"off_t ssize_t", 0, true},
    {"size_t ulong aio_context_t old_sigset_t cap_user_header_t cap_user_data_t", 0, false},
}};

} // namespace

std::optional<CMember> CType::member(std::string_view member_name) const {
    if (members)
        for (CMember& candidate : members())
            if (candidate.name == member_name)
                return std::move(candidate);
    return std::nullopt;
}

std::optional<IntType> CType::as_integer() const {
    if (kind == Kind::pointer)
        return IntType{};
    return kind == Kind::integer ? std::optional(IntType{size, is_signed}) : std::nullopt;
}

bool CType::is_string() const {
    if (kind != Kind::pointer)
        return false;
    // A file's name in the kernel is const unsigned char. A packet's data is not const.
    const CType element = target();
    return element.is_char ||
           (element.is_const && element.name == "unsigned char" && element.size == 1);
}

std::vector<Symbol> tcp_states() {
    std::vector<Symbol> states;
    for (const char* name :
         {"ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE",
          "CLOSE_WAIT", "LAST_ACK", "LISTEN", "CLOSING", "NEW_SYN_RECV"})
        states.push_back({states.size() + 1, std::string("TCP_") + name});
    return states;
}

CType integer_c_type(IntType type, std::string name) {
    const bool is_char = name == "char";
    return {.kind = CType::Kind::integer,
            .name = std::move(name),
            .size = type.bytes,
            .is_signed = type.is_signed,
            .is_char = is_char};
}

CType pointer_to(CType target) {
    CType pointer{.kind = CType::Kind::pointer, .name = target.name + " *", .size = 8};
    pointer.target = [target = std::move(target)] { return target; };
    return pointer;
}

std::vector<std::string> type_words(std::string_view declared) {
    std::vector<std::string> words = split(declared.substr(0, declared.find('[')), " ");
    std::erase_if(words, [](const std::string& word) {
        return word == "const" || word == "volatile" || word == "__data_loc" || word == "__rel_loc";
    });
    return words;
}

std::optional<IntType> declared_integer(std::string_view declared, uint32_t long_bytes) {
    if (declared.find('*') < declared.find('['))
        return IntType{long_bytes, false};
    const std::vector<std::string> words = type_words(declared);
    const auto times = [&](std::string_view word) {
        return std::count(words.begin(), words.end(), word);
    };
    const bool is_signed = times("unsigned") == 0;
    if (times("enum") != 0) // One without negative members, as nearly all are, is unsigned.
        return IntType{4, false};
    if (times("char") != 0)
        return IntType{1, times("signed") != 0};
    if (times("short") != 0)
        return IntType{2, is_signed};
    if (times("long") != 0)
        return IntType{times("long") > 1 ? 8 : long_bytes, is_signed};
    if (times("int") + times("unsigned") + times("signed") != 0)
        return IntType{4, is_signed};
    for (const NamedType& type : named_types)
        for (const std::string& name : split(type.names, " "))
            if (times(name) != 0)
                return IntType{type.bytes != 0 ? type.bytes : long_bytes, type.is_signed};
    return std::nullopt;
}

bool is_integer_size(uint32_t bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

} // namespace khist

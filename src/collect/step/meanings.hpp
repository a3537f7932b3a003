// What the hashes in keys stand for: long texts, and the names of stacks.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

namespace khist {

/// A run can go on for ever, so meanings are kept in two generations, and the older is forgotten.
class Meanings {
public:
    [[nodiscard]] bool is_recent(uint64_t hash) const { return recent_.contains(hash); }
    void add(uint64_t hash, std::string meaning);
    [[nodiscard]] std::optional<std::string> find(uint64_t hash) const;
    /// Call it after each drain. True if a new generation has begun, to which each meaning that is
    /// still in use must be added again.
    bool age();

private:
    std::unordered_map<uint64_t, std::string> recent_, older_;
    size_t recent_bytes_ = 0;
};

} // namespace khist

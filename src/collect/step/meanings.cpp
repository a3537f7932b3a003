#include "collect/step/meanings.hpp"

#include <utility>

namespace khist {

void Meanings::add(uint64_t hash, std::string meaning) {
    constexpr size_t overhead =
        256; // It also bounds their number, to what the kernel's list holds.
    recent_bytes_ += meaning.size() + overhead;
    recent_[hash] = std::move(meaning);
}

std::optional<std::string> Meanings::find(uint64_t hash) const {
    for (const auto* generation : {&recent_, &older_})
        if (const auto found = generation->find(hash); found != generation->end())
            return found->second;
    return std::nullopt;
}

bool Meanings::age() {
    constexpr size_t generation_bytes = 32 << 20;
    if (recent_bytes_ < generation_bytes)
        return false;
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
    return true;
}

} // namespace khist

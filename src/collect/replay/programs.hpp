// Where LTTng says that programs and libraries were loaded, and the symbols in them.
#pragma once

#include <map>

#include "elf/functions.hpp"
#include "recording/recording.hpp"

namespace khist {

class Programs {
public:
    /// `file` is the one program or library of interest, here on this machine, or "*" for all.
    /// With "*", a file at a recorded path is used only if it has the recorded build id.
    Programs(Recording& recording, const std::string& file);

    /// Call learn() for each record of these.
    [[nodiscard]] const std::vector<const Event*>& events() const { return events_; }
    void learn();

    /// Of the one file of interest.
    const std::vector<Function>& chosen_functions() { return binary_at(chosen_)->functions.all(); }
    /// Nothing if the address is in no file of interest; empty if no symbol is known for it.
    std::optional<std::string> symbol_at(uint32_t pid, uint64_t address);

private:
    struct Binary {
        std::string build_id;
        bool is_fixed = false; ///< It is loaded at the addresses that it was linked for.
        FunctionTable functions;
    };
    struct Load {
        uint64_t size = 0;
        std::string path, build_id;
    };

    const Binary* binary_at(const std::string& path);
    const Binary* binary_of(const Load& load);

    Recording& recording_;
    std::string chosen_; ///< Empty for all.
    std::vector<const Event*> events_;
    std::map<std::pair<uint32_t, uint64_t>, Load> loads_; ///< By process and address.
    std::map<std::string, std::optional<Binary>> binaries_;
};

} // namespace khist

// Names for the numbers in keys, from the running machine.
#pragma once

#include <unordered_map>

#include "collect/bpf/user_stacks.hpp"
#include "collect/step/key_names.hpp"
#include "symbols/stacks.hpp"

namespace khist {

class LiveNames {
public:
    /// `command` is as for open_live_collector().
    LiveNames(const Plan& plan, const SharedMaps& maps, pid_t command);

    /// It refers to this object.
    Namer namer();

    /// When one of these is readable, call follow_processes().
    [[nodiscard]] std::vector<int> descriptors() const;
    void follow_processes();
    void add_meaning(const khist_notice& notice, std::string_view bytes);
    /// Call it before keys are named.
    void settle();
    /// Call it after each drain. True if the kernel must now send each meaning again, because those
    /// that it has sent so far will be forgotten.
    bool age();

private:
    std::optional<std::string> name(Field::Display display, uint64_t number);
    const KernelNames& kernel_names();

    const SharedMaps& maps_;
    std::unique_ptr<KernelNames> kernel_names_;
    Meanings meanings_;
    std::optional<UserStacks> user_stacks_;
    std::optional<uint64_t> address_secret_;
    std::unordered_map<uint64_t, std::string> users_;
};

} // namespace khist

// The maps that the programs of a run share.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "bpf/config.h"
#include "collect/step/tables.hpp"
#include "sys/file.hpp"

namespace khist {

/// Sizes for this machine, which leave room for the maps below that are not the step's.
khist_sizes size_live_tables(const Plan& plan);

class SharedMaps {
public:
    /// Fails, with the remedy, where BPF is not allowed.
    SharedMaps(const Plan& plan, const khist_sizes& sizes);

    /// The descriptor of a map that bpf/kernel/maps.h declares, if it is one of those.
    [[nodiscard]] std::optional<int> find(const std::string& name) const;
    /// See khist_sole_entry().
    [[nodiscard]] bool is_sole_entry(const std::string& name) const;
    [[nodiscard]] int alarms() const { return maps_.at("khist_alarms").descriptor.get(); }
    [[nodiscard]] int meanings() const { return maps_.at("khist_meanings").descriptor.get(); }
    [[nodiscard]] khist_observations& observations() const;
    [[nodiscard]] Tables::Memory tables() const;
    [[nodiscard]] __u32 scratch_mask() const { return mask_of("khist_scratch"); }
    [[nodiscard]] __u32 seen_mask() const { return mask_of("khist_seen"); }
    [[nodiscard]] std::span<khist_known_rule> rules() const;
    /// See khist_unwinding.
    [[nodiscard]] __u32 room_for_copies() const { return room_for_copies_; }
    [[nodiscard]] uint64_t bytes_of_meanings_read() const { return position_in_meanings(0); }
    [[nodiscard]] uint64_t bytes_of_meanings_sent() const { return position_in_meanings(1); }
    /// For --children. False if the process was in the family already.
    [[nodiscard]] bool add_to_family(uint32_t pid) const;
    /// Makes the kernel send the meaning of each hash again.
    void forget_meanings();

private:
    struct Unmap {
        size_t size;
        void operator()(void* memory) const;
    };
    struct Map {
        Descriptor descriptor;
        std::unique_ptr<void, Unmap> memory{nullptr, Unmap{0}};
        size_t entries = 0;
        bool is_sole_entry = false;
    };
    enum class Use { kernel_only, mapped, sole_entry };

    void add_array(const std::string& name, TableShape shape, Use use);
    [[nodiscard]] __u32 mask_of(const std::string& name) const {
        return static_cast<__u32>(maps_.at(name).entries - 1);
    }

    [[nodiscard]] uint64_t position_in_meanings(size_t page) const;

    std::map<std::string, Map> maps_;
    std::array<std::unique_ptr<void, Unmap>, 2> positions_{
        {{nullptr, Unmap{0}}, {nullptr, Unmap{0}}}};
    __u32 room_for_copies_ = 0;
};

} // namespace khist

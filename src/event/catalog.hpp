// The events that a live kernel or a recording has.
#pragma once

#include "event/disks.hpp"
#include "event/event.hpp"

namespace khist {

class Catalog {
public:
    virtual ~Catalog() = default;

    /// Whether this is the running kernel.
    [[nodiscard]] virtual bool live() const = 0;
    /// Every "group:name", sorted.
    virtual std::vector<std::string> event_names() = 0;
    /// A tracepoint or a usdt: or profile: source. Nothing if there is no such tracepoint.
    virtual std::optional<Event> find_event(const std::string& name) = 0;
    /// The calls of a syscall:, kfunc:, uprobe: or slice: source: at least one, or it throws.
    /// Several are counted together, and their fields of one name have one type.
    virtual std::vector<Call> find_calls(const std::string& source) = 0;
    /// The same, for a request that may need no exit: calls whose exit cannot be probed stay in.
    virtual std::vector<Call> find_entries(const std::string& source) { return find_calls(source); }
    /// Only the running kernel's types and disks are known.
    virtual std::optional<CType> find_type(const std::string& /*name*/) { return std::nullopt; }
    virtual std::optional<Disk> find_disk(const std::string& /*name*/) { return std::nullopt; }
};

} // namespace khist

// The events that a live kernel or a recording has.
#pragma once

#include "event/disks.hpp"
#include "event/event.hpp"
#include "event/source_name.hpp"

namespace khist {

class Catalog {
public:
    virtual ~Catalog() = default;

    /// Whether this is the running kernel.
    [[nodiscard]] virtual bool live() const = 0;
    /// Every "group:name", sorted.
    virtual std::vector<std::string> event_names() = 0;
    /// By "group:name".
    virtual std::optional<Event> find_event(const std::string& name) = 0;
    /// The event of a source that is neither a tracepoint nor a call, or it throws.
    virtual Event find_source(const SourceName& source) = 0;
    /// The calls of a source that names calls: at least one, or it throws. Several are counted
    /// together, and their fields of one name have one type.
    virtual std::vector<Call> find_calls(const SourceName& source) = 0;
    /// The same, for a request that may need no exit: calls whose exit cannot be probed stay in.
    virtual std::vector<Call> find_entries(const SourceName& source) { return find_calls(source); }
    /// The calls that lie between two tracepoints, if those are known to be their entry and exit.
    virtual std::vector<Call> find_calls_between(const SourceName& /*start*/,
                                                 const SourceName& /*end*/) {
        return {};
    }
    /// A tracepoint's own arguments.
    virtual std::vector<Field> find_arguments(const Event& /*tracepoint*/) { return {}; }
    /// Only the running kernel's types and disks are known.
    virtual std::optional<CType> find_type(const std::string& /*name*/) { return std::nullopt; }
    virtual std::optional<Disk> find_disk(const std::string& /*name*/) { return std::nullopt; }
};

} // namespace khist

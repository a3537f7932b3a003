// The events of a perf.data, as khist offers them.
#pragma once

#include "recording/perf/sample.hpp"

namespace khist::perf_data {

/// Several of perf's events may be one of khist's, as cycles:u and cycles:k are.
class Events {
public:
    Events(const Origin& origin, const Header& header);

    /// Sorted.
    [[nodiscard]] std::vector<std::string> names() const;
    const Event* find(const std::string& name);
    [[nodiscard]] const std::vector<const Attribute*>& attributes_of(const Event& event) const {
        return kinds_.at(event.name).attributes;
    }

    /// A field of an event of Kind::profile.
    static uint64_t field_of(const Sample& sample, const Field& field);

private:
    struct Kind {
        std::vector<const Attribute*> attributes;
        std::optional<Event> event;
    };

    [[nodiscard]] std::string name_of(const Attribute& attribute) const;
    [[nodiscard]] Event describe(const std::string& name, const Kind& kind) const;

    const Origin& origin_;
    const Header& header_;
    std::map<std::string, Kind> kinds_;
    uint64_t described_ = 0;
};

} // namespace khist::perf_data

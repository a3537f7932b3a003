// What `khist overview` looks at: a request for each line, and when its result stands out.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "hist/value.hpp"

namespace khist {

/// A topic stands out when its load reaches `limit`.
struct Rule {
    enum class Load {
        none,
        time,        ///< The seconds in each second that events of at least `slow` took.
        rate,        ///< Events each second.
        packet_rate, ///< Events for each packet that was sent.
    };

    Load load = Load::none;
    double limit = 0;
    Nanoseconds slow{0};
    bool can_hang = false; ///< One that is still pending after a second is part of the load.
    uint64_t fewest = 1;   ///< Fewer events than this are chance.
    std::string_view
        only_keys;           ///< Globs for the first part of the keys that matter, if not all do.
    std::string_view less;   ///< The topic whose load is a part of this one's.
    std::string_view blames; ///< The topic whose leader is the culprit, if not this one.
    /// In these, {load} is the load in words, {who} the culprit, and {0} the first part of its key.
    std::string_view finding;
    std::vector<std::string_view> digs; ///< The words of the command that tells more.
};

struct Topic {
    std::string_view name;
    /// The words of khist's command lines. The first that this kernel can run is the one.
    std::vector<std::vector<std::string_view>> requests;
    bool is_per_packet =
        false; ///< Its probes run for every packet, so they rest on a busy network.
    Rule rule;
};

inline constexpr std::string_view packets_topic = "packet size";

std::span<const Topic> topics();

} // namespace khist

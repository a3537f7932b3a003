// The configuration file of khist serve, read but not yet checked against the kernel.
#pragma once

#include <optional>
#include <vector>

#include "serve/address.hpp"
#include "sys/error.hpp"

namespace khist {

/// A key, with its value as the command line would spell it.
struct ConfigEntry {
    std::string key, value;
    uint32_t line = 0;
};

struct HistogramConfig {
    ConfigEntry name;
    ConfigEntry source;               ///< Its key is "source" or "latency".
    std::string end;                  ///< For a latency between two events.
    std::vector<ConfigEntry> options; ///< `value` and the long options, in the file's order.
};

struct ServeConfig {
    std::string path;
    ListenAddress listen;
    std::optional<ConfigEntry> user;
    std::vector<HistogramConfig> histograms; ///< At least one.

    /// The same error, with the file and the line in front.
    [[nodiscard]] Error at(uint32_t line, const Error& error) const;

    /// Calls `action`, and blames its errors on `line`.
    template <typename Action>
    auto on_line(uint32_t line, Action action) const {
        try {
            return action();
        } catch (const Error& error) {
            throw at(line, error);
        }
    }
};

/// `path` is only for messages.
ServeConfig parse_serve_config(const std::string& path, std::string_view text);
ServeConfig read_serve_config(const std::string& path);

} // namespace khist

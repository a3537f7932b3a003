// The replay backend: a recording run through the same per-event step as the kernel runs.
#pragma once

#include <memory>

#include "collect/collector.hpp"
#include "plan/plan.hpp"

namespace khist {

/// The events of a recording, and a way to count them.
class Replay : public Catalog {
public:
    [[nodiscard]] bool live() const final { return false; }
    /// Call it once. The collector must not outlive this object.
    virtual std::unique_ptr<Collector> open_collector(const Plan& plan) = 0;
};

/// `path` is a file, a CTF folder, or "-".
std::unique_ptr<Replay> open_replay(const std::string& path);

} // namespace khist

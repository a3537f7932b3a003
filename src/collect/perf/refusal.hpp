// How the perf backend says that it cannot count something exactly.
#pragma once

#include "sys/error.hpp"

namespace khist {

[[noreturn]] inline void refuse_on_perf(const std::string& what,
                                        const std::string& remedy = "that needs the BPF backend") {
    fail("the perf backend cannot " + what, remedy);
}

} // namespace khist

// Signals as readable events.
#pragma once

#include "sys/file.hpp"

namespace khist {

/// Makes a write to a closed pipe, or past the limit on file size, fail instead of killing khist.
void block_write_signals();

/// Returns how much was written. If that is not all, errno says why: ETIMEDOUT where khist has been
/// told to end, and the reader takes no more.
size_t write_fully(int descriptor, std::string_view text);

/// Blocks the signals that steer a run, for good, and delivers them through a descriptor.
class Signals {
public:
    struct Received {
        enum class Kind { end, report, child };
        Kind kind;
        int number;
        bool from_terminal; ///< So the whole foreground group has it.
    };

    Signals();
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    /// Nothing if none is pending, unless told to `wait`.
    std::optional<Received> next(bool wait = false);

private:
    Descriptor descriptor_;
};

} // namespace khist

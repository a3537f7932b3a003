// A line on the terminal that shows how far a long run has come.
#pragma once

#include "hist/value.hpp"
#include "sys/file.hpp"

namespace khist {

class Progress {
public:
    /// It stays silent unless `wanted`, and stderr is a terminal, and NO_COLOR is not set.
    explicit Progress(bool wanted);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { clear(); }

    /// Readable when the line is due again. Negative when it is silent.
    [[nodiscard]] int descriptor() const { return timer_.get(); }
    /// Redraws the line if it is due. `share` runs from 0 to 1.
    void update(double share);
    /// Call it before anything else is written.
    void clear();

private:
    Descriptor timer_;
    Nanoseconds began_;
    size_t shown_ = 0;
};

} // namespace khist

// Two reports side by side.
#pragma once

#include "render/destination.hpp"
#include "render/output.hpp"

namespace khist {

class DiffOutput {
public:
    /// Rejects a format that cannot compare, and fails if the file could not be written.
    explicit DiffOutput(const OutputOptions& options);

    /// The reports must have the same rows and key columns.
    void write(const Report& before, const Report& after);

private:
    OutputOptions options_;
    Destination destination_;
};

} // namespace khist

// Cells in aligned columns, for a terminal.
#pragma once

#include <vector>

#include "render/buffer.hpp"

namespace khist {

class Grid {
public:
    enum class Align { left, right };

    /// The title is shown in capitals.
    void column(std::string_view title, Align align);
    /// Cells fill the lines from left to right.
    void cell(std::string text);
    void write(Buffer& out) const;

private:
    std::vector<Align> columns_;
    std::vector<std::string> cells_;
};

} // namespace khist

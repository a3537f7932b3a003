// Cells in aligned columns, for a terminal.
#pragma once

#include <vector>

#include "render/buffer.hpp"

namespace khist {

class Grid {
public:
    enum class Align { left, right };

    void column(std::string title, Align align);
    /// Cells fill the lines from left to right.
    void cell(std::string text);
    void write(Buffer& out) const;

private:
    std::vector<Align> columns_;
    std::vector<std::string> cells_;
};

} // namespace khist

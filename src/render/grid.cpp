#include "render/grid.hpp"

#include <algorithm>
#include <cctype>

namespace khist {
namespace {

/// In terminal cells. fmt knows the wide characters, and tells only by how much it pads.
size_t display_width(const std::string& text) {
    if (text.empty())
        return 0;
    return 2 * text.size() - fmt::format("{:<{}}", text, text.size()).size();
}

} // namespace

void Grid::column(std::string_view title, Align align) {
    columns_.push_back(align);
    std::string capitals(title);
    for (char& letter : capitals)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    cell(std::move(capitals));
}

void Grid::cell(std::string text) {
    cells_.push_back(std::move(text));
}

void Grid::write(Buffer& out) const {
    // One very long name pushes its own line to the right, and not all the others.
    constexpr size_t widest = 60;
    std::vector<size_t> widths(columns_.size(), 1);
    for (size_t i = 0; i < cells_.size(); ++i) {
        size_t& width = widths[i % columns_.size()];
        width = std::clamp(display_width(cells_[i]), width, widest);
    }
    std::string line;
    for (size_t i = 0; i < cells_.size(); ++i) {
        const size_t column = i % columns_.size();
        line += columns_[column] == Align::left
                    ? fmt::format("{:<{}}  ", cells_[i], widths[column])
                    : fmt::format("{:>{}}  ", cells_[i], widths[column]);
        if (column + 1 < columns_.size())
            continue;
        line.erase(line.find_last_not_of(' ') + 1);
        out << line << '\n';
        out.relieve();
        line.clear();
    }
}

} // namespace khist

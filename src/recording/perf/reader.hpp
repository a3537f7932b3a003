// perf's perf.data, as tools/perf/Documentation/perf.data-file-format.txt describes it.
#pragma once

#include "input/input.hpp"
#include "recording/recording.hpp"

namespace khist {

/// The magic number, and the size of the header.
inline constexpr size_t perf_data_head = 16;

bool is_perf_data(std::string_view head);
std::unique_ptr<Recording> open_perf_data(std::unique_ptr<Input> input);

} // namespace khist

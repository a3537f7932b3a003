// Files that are given as trace text and are something else.
#pragma once

#include <string>

namespace khist {

/// Fails, with a remedy, if the first bytes of the file show that it cannot be read as text.
void refuse_foreign_file(const std::string& path, std::string_view head);

} // namespace khist

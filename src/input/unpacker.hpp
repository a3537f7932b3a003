// Unpacking gzip, zstd and xz, through Boost.Iostreams.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace khist {

/// Enough bytes to tell the formats apart.
inline constexpr size_t longest_packed_magic = 6;

/// Fills some of the room, and returns how much. That is 0 only at the end.
using ReadBytes = std::function<size_t(char* into, size_t room)>;

/// What unpacks the bytes of `packed`, which begin with `head`. Empty if they are not compressed.
/// It fails, naming `name`, at damage, at an early end and at too great an expansion.
ReadBytes make_unpacker(std::string_view head, ReadBytes packed, const std::string& name);

/// Fails for a file that was made to exhaust its reader. Traces shrink to about a twentieth.
void limit_expansion(const std::string& name, uint64_t packed_bytes, uint64_t unpacked_bytes);

} // namespace khist

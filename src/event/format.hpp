// Events from tracefs format files, live or recorded.
#pragma once

#include "event/event.hpp"

struct tep_event;

namespace khist {

/// The fields of an event that libtraceevent has parsed, with what its print format says of them.
/// Syscall arguments get the width and sign of their declared C type.
Event event_from_format(tep_event& format);

/// Parses the text of a format file of a kernel whose long has `long_size` bytes.
Event parse_format(const std::string& group, std::string_view text, int long_size = sizeof(long));

} // namespace khist

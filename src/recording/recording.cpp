#include "recording/recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "recording/dat/reader.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

const Field& named_field(const Recording& recording, std::string_view name) {
    const Event& event = *recording.record().event;
    const Field* field = event.field(name);
    if (field == nullptr)
        fail(recording.facts().path + " does not carry the field " + std::string(name) + " of " +
             event.name);
    return *field;
}

} // namespace

const Record* Recording::next() {
    Step step = advance();
    while (step == Step::pause)
        step = advance();
    return step == Step::record ? &record_ : nullptr;
}

uint64_t Recording::integer(std::string_view field_name) {
    return integer(named_field(*this, field_name), 0);
}

std::string_view Recording::text(std::string_view field_name) {
    return bytes(named_field(*this, field_name));
}

std::unique_ptr<Recording> open_recording(const std::string& path) {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        fail_system(errno, "cannot open " + path);
    return open_trace_dat(std::move(file), path);
}

} // namespace khist

#include "recording/recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "recording/ctf/reader.hpp"
#include "recording/dat/reader.hpp"
#include "recording/perf/reader.hpp"
#include "recording/text/reader.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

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

void Recording::warn(const std::string& text) const {
    if (!is_quiet_)
        note(facts_.path + " " + text);
}

uint64_t Recording::integer(std::string_view field_name) {
    return integer(named_field(*this, field_name), 0);
}

std::string_view Recording::text(std::string_view field_name) {
    return bytes(named_field(*this, field_name));
}

void Recording::require_stacks(const Event& event, StackSide side) {
    refuse_stacks(event, side, "record them with perf record -g, or trace-cmd record -T");
}

void Recording::refuse_stacks(const Event& event, StackSide side, const std::string& remedy) const {
    reject(facts_.path + " does not carry the " + (side == StackSide::user ? "ustack" : "kstack") +
               " of " + event.name,
           remedy);
}

uint64_t Recording::stack_hash(StackSide side) {
    return std::hash<std::string>()(stack(side));
}

bool reads_trace_dat() {
#ifdef KHIST_RECORDINGS
    return true;
#else
    return false;
#endif
}

std::unique_ptr<Recording> open_recording(const std::string& path) {
    const std::string name = path == "-" ? "standard input" : printable(path);
    Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0)
        fail_system(errno, "cannot open " + name);
    auto input = std::make_unique<Input>(std::move(file), name);
    const bool is_folder = S_ISDIR(status.st_mode);
    if (is_folder && access((path + "/data.0").c_str(), F_OK) == 0)
        fail(name + " is a folder from perf record --threads",
             "run: perf script -i " + name + " | khist --input - ...");
    const std::string_view head = is_folder ? "" : input->peek(perf_data_head);
    if (is_perf_data(head))
        return open_perf_data(std::move(input));
    if (!is_folder && !head.starts_with(trace_dat_magic))
        return open_trace_text(std::move(input));
#ifdef KHIST_RECORDINGS
    return is_folder ? open_ctf(path) : open_trace_dat(input->as_plain_file(), name);
#else
    fail("this build of khist reads no trace.dat or CTF, only perf.data and trace text",
         "pipe trace-cmd report into --input -, or build with -DKHIST_RECORDINGS=ON");
#endif
}

} // namespace khist

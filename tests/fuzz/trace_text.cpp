// Trace text: every field of every record, then the slices through the planner and the step.
#include <sys/mman.h>
#include <unistd.h>

#include "collect/replay/replay.hpp"
#include "sys/file.hpp"
#include "tests/fuzz/read_every_field.hpp"

namespace {

using namespace khist;

void count_durations(const std::string& path, const std::string& source, const std::string& key) {
    const std::unique_ptr<Replay> replay = open_replay(path);
    const Plan plan =
        make_plan({.durations = true, .source = source, .by = {key}, .max_keys = 16}, *replay);
    const std::unique_ptr<Collector> collector = replay->open_collector(plan);
    collector->start();
    collector->wait(std::nullopt, {});
    collector->take(true);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const Descriptor file(memfd_create("trace", MFD_CLOEXEC));
    if (size == 0 || data[0] == 0x17 || pwrite(file.get(), data, size, 0) < 0) // 0x17: a trace.dat
        return 0;
    const std::string path = "/proc/self/fd/" + std::to_string(file.get());
    try {
        read_every_field(*open_recording(path));
        // Setting up the step's tables is slow, so only some inputs go on.
        if (size % 64 < 3)
            count_durations(path,
                            size % 64 == 0   ? "slice:*"
                            : size % 64 == 1 ? "runq"
                                             : "syscall:*",
                            "comm");
    } catch (const Error&) {
        return 0;
    }
    return 0;
}

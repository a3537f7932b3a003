// A trace.dat: its headers, and then every field of every record.
#include <sys/mman.h>
#include <unistd.h>

#include "sys/file.hpp"
#include "tests/fuzz/read_every_field.hpp"

// libtraceevent does not free all of a format that it gives up on.
extern "C" const char*
__lsan_default_suppressions() { // NOLINT(*-reserved-identifier,*-naming,cert-*)
    return "leak:libtraceevent";
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const khist::Descriptor file(memfd_create("trace", MFD_CLOEXEC));
    if (size == 0 || data[0] != 0x17 || pwrite(file.get(), data, size, 0) < 0)
        return -1;
    try {
        read_every_field(*khist::open_recording("/proc/self/fd/" + std::to_string(file.get())));
    } catch (const khist::Error&) {
        return 0;
    }
    return 0;
}

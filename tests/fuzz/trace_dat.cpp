// A trace.dat: its headers, and then every field and stack of every record.
#include "tests/fuzz/read_every_field.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    return size > 0 && data[0] == 0x17 ? khist::read_binary_file(data, size) : -1;
}

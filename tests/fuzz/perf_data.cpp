// A perf.data: its header, and then every field and stack of every sample.
#include "tests/fuzz/read_every_field.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    return size > 0 && (data[0] == 'P' || data[0] == '2') ? khist::read_binary_file(data, size)
                                                          : -1;
}

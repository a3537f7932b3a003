// The configuration of khist serve: any text is either read or rejected.

#include <cstdlib>

#include "serve/config.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        const khist::ServeConfig config =
            khist::parse_serve_config("fuzz.toml", {reinterpret_cast<const char*>(data), size});
        if (config.histograms.empty() ||
            khist::parse_listen_address(config.listen.text()).text() != config.listen.text())
            std::abort();
    } catch (const khist::Error& error) {
        if (error.status() != khist::Status::usage)
            std::abort();
    }
    return 0;
}

// allocations kinds | threads COUNT | hold COUNT | churn COUNT: leaks known numbers of bytes.
// With "ready" first, it says so on stdout and waits for stdin to end.
// NOLINTBEGIN(*-no-malloc,*-unix.Malloc,*NewDeleteLeaks): leaking is its purpose.
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <thread>
#include <vector>

namespace {

void* volatile sink;
volatile size_t too_much = SIZE_MAX / 2;

} // namespace

#define LEAK(name, statements)                                                                     \
    extern "C" [[gnu::noinline]] void name() {                                                     \
        statements;                                                                                \
    }

LEAK(by_malloc, sink = malloc(1000))
LEAK(by_calloc, sink = calloc(10, 77))
LEAK(by_new, sink = new char[333])
LEAK(by_aligned_new, sink = operator new (192, std::align_val_t{64}))
LEAK(by_realloc_of_null, sink = nullptr; sink = realloc(sink, 55))
LEAK(by_realloc, sink = malloc(10); sink = realloc(sink, 200000))
LEAK(by_failed_realloc, sink = malloc(41); sink = realloc(sink, too_much))
LEAK(by_memalign, sink = memalign(256, 500))
LEAK(by_aligned_alloc, sink = aligned_alloc(128, 640))
LEAK(by_posix_memalign, void* block = nullptr;
     if (posix_memalign(&block, 64, 90) == 0) sink = block)
LEAK(none_by_failure, sink = malloc(too_much); void* block = &block;
     if (posix_memalign(&block, 3, 90) == 0) sink = block)
LEAK(none_by_churn, sink = malloc(4096); free(sink); sink = new int; delete static_cast<int*>(sink))
LEAK(none_by_realloc, sink = calloc(1, 8); sink = realloc(sink, 5000); free(sink))

namespace {

/// Each thread frees what another has allocated, but for every hundredth block.
void pass_blocks(long count) {
    static std::atomic<void*> passed;
    std::vector<std::thread> threads(8);
    for (std::thread& thread : threads)
        thread = std::thread([count] {
            for (long round = 0; round < count; ++round) {
                void* block = realloc(malloc(24), round % 100 == 0 ? 777 : 776);
                if (round % 100 != 0)
                    free(passed.exchange(block));
            }
        });
    for (std::thread& thread : threads)
        thread.join();
    free(passed);
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]) == "ready") {
        char byte = 0;
        if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) != 0)
            return 1;
        ++argv;
        --argc;
    }
    const std::string_view job = argc > 1 ? argv[1] : "";
    const long count = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 3;
    const auto began = std::chrono::steady_clock::now();
    if (job == "threads")
        pass_blocks(count);
    for (long round = 0; round < count; ++round) {
        if (job == "hold")
            sink = malloc(24);
        if (job == "churn") {
            sink = malloc(64);
            free(sink);
        }
        if (job == "kinds")
            for (const auto leak :
                 {by_malloc, by_calloc, by_new, by_aligned_new, by_realloc_of_null, by_realloc,
                  by_failed_realloc, by_memalign, by_aligned_alloc, by_posix_memalign,
                  none_by_failure, none_by_churn, none_by_realloc})
                leak();
    }
    if (job == "churn") // For the benchmark: the nanoseconds of a round.
        std::printf("%.1f\n", std::chrono::duration<double, std::nano>(
                                  std::chrono::steady_clock::now() - began)
                                      .count() /
                                  static_cast<double>(count));
}
// NOLINTEND(*-no-malloc,*-unix.Malloc,*NewDeleteLeaks)

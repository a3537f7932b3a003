// Functions that exceptions may pass, and that leave by tail calls. It calls each by_* function 10
// times, and exits with 0 only if every exception arrived.
#include <unistd.h>

#include <mutex>
#include <stdexcept>

#include "as_declared.h"

namespace {

volatile bool throws;

void throw_if_asked() {
    if (throws)
        throw std::runtime_error("asked");
}

} // namespace

extern "C" {

AS_DECLARED int last(int number) {
    throw_if_asked();
    usleep(1000);
    return number;
}

AS_DECLARED int middle(int number) {
    return last(number + 1);
}

int (*volatile pointer)(int) = last;

AS_DECLARED int by_chain(int number) {
    return middle(number + 1);
}

AS_DECLARED int by_library(int number) {
    throw_if_asked();
    return access("/", number - 5);
}

AS_DECLARED int by_pointer(int number) {
    throw_if_asked();
    return pointer(number);
}

AS_DECLARED int cleanup(int number) {
    return last(number) + 1;
}

AS_DECLARED int thrown_through(int depth) { // NOLINT(misc-no-recursion)
    throws = true;
    const int result = depth == 1 ? last(0) : thrown_through(depth - 1);
    throws = false;
    return result;
}

/// Its destructor makes a call while the exception is on its way.
AS_DECLARED int thrown_past_a_destructor() {
    struct Guard {
        ~Guard() { // NOLINT(bugprone-exception-escape)
            throws = false;
            cleanup(0);
        }
    } const guard;
    return thrown_through(3);
}
}

int main() { // NOLINT(bugprone-exception-escape)
    int caught = 0;
    for (int i = 0; i < 10; ++i) {
        caught += by_chain(5) + by_library(5) + by_pointer(5) + last(5) - 17;
        try {
            thrown_past_a_destructor();
        } catch (const std::runtime_error&) {
            ++caught;
        }
    }
    // The C library's pthread_once leaves by a tail call, which this exception passes.
    std::once_flag once;
    try {
        std::call_once(once, [] { throw std::runtime_error("once"); });
    } catch (const std::runtime_error&) {
        ++caught;
    }
    return caught == 11 ? 0 : 1;
}

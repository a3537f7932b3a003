// Calls each function in shop:: 100 times. Every fourth call of check() throws. It exits with 0
// only if every exception arrived where it should.
#include <stdexcept>

#include "as_declared.h"

namespace shop {

volatile int sink;

AS_DECLARED int check(int number) {
    if (number % 4 == 0)
        throw std::runtime_error("refused");
    return number;
}

/// The exception passes through.
AS_DECLARED int relay(int number) {
    return check(number) + 1;
}

/// It leaves by a tail call.
AS_DECLARED int forward(int number) {
    return check(number + 4);
}

/// The handler, which the compiler moves to a cold part, returns too.
AS_DECLARED int absorb(int number) {
    try {
        return relay(number);
    } catch (const std::runtime_error&) {
        return -1;
    }
}

AS_DECLARED int price(int number) {
    sink = number;
    return number;
}

/// A tail call to code that cannot throw.
AS_DECLARED int price(const char* text) {
    return price(text[0]);
}

} // namespace shop

int main() {
    int caught = 0;
    for (int i = 0; i < 100; ++i) {
        caught += shop::absorb(i) < 0 ? 1 : 0;
        shop::sink = shop::price("a");
        try {
            shop::sink = shop::forward(i);
        } catch (const std::runtime_error&) {
            ++caught;
        }
    }
    return caught == 50 ? 0 : 1;
}

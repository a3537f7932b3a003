// USDT probes whose arguments the compiler puts in all kinds of places, beside one that is no
// integer.
#include <sys/sdt.h>

int level = -40;
long table[4] = {1000, 2000, 3000, 4000};

int main(int argc, char** argv) {
    (void)argv;
    for (int i = 0; i < 4 * argc; ++i) {
        const double ratio = i * 1.5 * argc;
        DTRACE_PROBE4(places, all, i, ratio, level, table[i % 4]);
    }
    return level + 40;
}

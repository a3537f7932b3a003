// Calls each version of the library's function: the old one 3 times, and the new one 5 times.

int scale(int number);
int first_scale(int number);
__asm__(".symver first_scale, scale@PROBED_1");

int main(void) {
    int sum = 0;
    for (int i = 0; i < 3; ++i)
        sum += first_scale(10);
    for (int i = 0; i < 5; ++i)
        sum += scale(10);
    return sum == 210 ? 0 : 1;
}

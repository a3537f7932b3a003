// For each line of input, passes its USDT probes and prints the semaphore of shop:order.
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short shop_order_semaphore;
__attribute__((section(".probes"))) volatile unsigned short shop_refund_semaphore;

int main(void) {
    volatile int change = -5;
    volatile unsigned char items = 200;
    volatile long large_change = -5000000000;
    for (int c; (c = getchar()) != EOF;) {
        if (c != '\n')
            continue;
        for (int i = 0; i < 10 && shop_order_semaphore != 0; ++i) {
            DTRACE_PROBE2(shop, order, change, items);
            DTRACE_PROBE2(shop, order, large_change, items);
            DTRACE_PROBE2(shop, order, 7, items);
        }
        DTRACE_PROBE1(shop, refund, change);
        printf("%d\n", shop_order_semaphore);
        fflush(stdout);
    }
    return 0;
}

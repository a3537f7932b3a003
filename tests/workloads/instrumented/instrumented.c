// Usage: instrumented ORDERS
// Each order is one call of take_order() and two of weigh(), and one shop:order event whose
// amount is its number less 5.
#include <stdlib.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "orders.h"

static int weigh(int amount) {
    return amount % 2;
}

static void take_order(int amount) {
    const char* item = weigh(amount) + weigh(0) != 0 ? "odd" : "even";
    lttng_ust_tracepoint(shop, order, amount, item);
}

int main(int count, char** arguments) {
    const long orders = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    for (int order = 0; order < orders; ++order)
        take_order(order - 5);
    return 0;
}

// An LTTng provider with one event. LTTng includes this file several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER shop
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "orders.h"

#if !defined(ORDERS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define ORDERS_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(shop, order, LTTNG_UST_TP_ARGS(int, amount, const char*, item),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, amount, amount)
                                                   lttng_ust_field_string(item, item)))

#endif

#include <lttng/tracepoint-event.h>

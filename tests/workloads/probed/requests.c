// Calls handle() for 3 reads and 4 writes, and twice with no request at all.
#include <stddef.h>

enum kind { KIND_READ, KIND_WRITE };

struct client {
    const char* name;
    char region[8];
};

struct request {
    enum kind kind;
    unsigned urgent : 1;
    int priority : 5;
    union {
        long size;
        double ratio;
    };
    struct client* client;
};

long handle(double weight, const struct request* request, const char* query) {
    return request != NULL && query != NULL && weight > 0 ? request->size : 0;
}

int main(void) {
    char name[] = "ann";
    char query[] = "select 1";
    struct client client = {name, "north"};
    for (int call = 0; call < 7; ++call)
        handle(1, &(struct request){call < 3 ? KIND_READ : KIND_WRITE, 1, -3, {100}, &client},
               query);
    return (int)(handle(1, NULL, query) + handle(1, NULL, query));
}

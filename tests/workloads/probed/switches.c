// Two coroutines that each yield 10 times from inside a function, on stacks of their own.
#include <ucontext.h>

static ucontext_t scheduler, coroutines[2];
static char stacks[2][65536];
static int resumed;

void yield(int which) {
    swapcontext(&coroutines[which], &scheduler);
    ++resumed;
}

static void work(int which) {
    for (int i = 0; i < 10; ++i)
        yield(which);
}

int main(void) {
    for (int which = 0; which < 2; ++which) {
        getcontext(&coroutines[which]);
        coroutines[which].uc_stack = (stack_t){.ss_sp = stacks[which], .ss_size = sizeof *stacks};
        coroutines[which].uc_link = &scheduler;
        makecontext(&coroutines[which], (void (*)(void))work, 1, which);
    }
    for (int turn = 0; turn < 22; ++turn)
        swapcontext(&scheduler, &coroutines[turn % 2]);
    return resumed == 20 ? 0 : 1;
}

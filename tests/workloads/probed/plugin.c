// Two libraries with the same addresses, and frames of different sizes.
#ifdef IS_LARGE
enum { BYTES = 1024 };
#else
enum { BYTES = 512 };
#endif

void NAME(void (*callback)(void)) {
    volatile char room[BYTES];
    room[0] = 0;
    callback();
    room[1] = room[0];
}

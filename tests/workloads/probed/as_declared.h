// Keeps a function, its name and its arguments as they are written.
#pragma once

#ifdef __clang__
#define AS_DECLARED __attribute__((noinline))
#else
#define AS_DECLARED __attribute__((noipa))
#endif

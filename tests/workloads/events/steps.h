// The steps that a workload is made of. Each makes an exactly known number of events.
#pragma once

#include <stdint.h>

// Reads go to this descriptor, so that a filter can tell them from every other process's.
enum { MARKED_FD = 777 };

// Ends the program unless the condition holds.
void require(int condition, const char* what);
// The next word of the command line.
const char* next_word(void);
uint64_t next_number(void);

void step_read(void);
void step_random_reads(void);
void step_read_32_bit(void);
void step_bad_read(void);
void step_seek(void);
void step_open(void);
void step_sleep(void);
void step_named_reads(void);
void step_hang(void);

void step_udp(void);
void step_tcp(void);
void step_disk(void);

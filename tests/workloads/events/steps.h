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
// Binds to a free port at an address of the loopback range, and connects another socket to it.
void connect_pair(int type, const char* host, int* server, int* client);

void step_read(void);
void step_random_reads(void);
void step_read_32_bit(void);
void step_bad_read(void);
void step_seek(void);
void step_open(void);
void step_sleep(void);
void step_named_reads(void);
void step_hang(void);
void step_spread(void);
void step_deny(void);
void step_call(void);

void step_udp(void);
void step_tcp(void);
void step_disk(void);
void step_swamp(void);
void step_thrash(void);

void step_signals(void);
void step_socket_errors(void);
void step_page_cache(void);
void step_reclaim(void);
void step_io_uring(void);

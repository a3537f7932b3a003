// Steps that use the loopback network and disks.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "steps.h"

static _Alignas(4096) char buffer[1 << 16];

void connect_pair(int type, const char* host, int* server, int* client) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {inet_addr(host)}};
    socklen_t size = sizeof address;
    *server = socket(AF_INET, type, 0);
    *client = socket(AF_INET, type, 0);
    require(bind(*server, (struct sockaddr*)&address, size) == 0, "bind");
    require(getsockname(*server, (struct sockaddr*)&address, &size) == 0, "getsockname");
    require(type != SOCK_STREAM || listen(*server, 1) == 0, "listen");
    require(connect(*client, (struct sockaddr*)&address, size) == 0, "connect");
}

static void exchange(int sender, int receiver) {
    uint64_t count = next_number();
    for (const uint64_t size = next_number(); count > 0; --count) {
        require(send(sender, buffer, size, 0) == (ssize_t)size, "send");
        require(recv(receiver, buffer, size, MSG_WAITALL) == (ssize_t)size, "recv");
    }
}

// udp COUNT SIZE: packets that are 42 bytes longer on the wire.
void step_udp(void) {
    int server = -1;
    int client = -1;
    connect_pair(SOCK_DGRAM, "127.0.0.1", &server, &client);
    exchange(client, server);
}

// tcp COUNT SIZE: to 127.0.0.77.
void step_tcp(void) {
    int server = -1;
    int client = -1;
    connect_pair(SOCK_STREAM, "127.0.0.77", &server, &client);
    exchange(client, accept(server, NULL, NULL));
}

// swamp PORT: listens there, accepts nothing, and connects again and again.
void step_swamp(void) {
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)next_number()),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const struct sockaddr* place = (const struct sockaddr*)&address;
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(server, place, sizeof address) == 0 && listen(server, 1) == 0, "listen");
    while (connect(socket(AF_INET, SOCK_STREAM, 0), place, sizeof address) == 0) {
    }
}

// disk DEVICE read|write|sync COUNT SIZE: direct requests at sector 0. `sync` flushes after each.
void step_disk(void) {
    const int disk = open(next_word(), O_RDWR | O_DIRECT);
    const char how = next_word()[0];
    uint64_t count = next_number();
    for (const uint64_t size = next_number(); count > 0; --count) {
        const ssize_t done =
            how == 'r' ? pread(disk, buffer, size, 0) : pwrite(disk, buffer, size, 0);
        require(done == (ssize_t)size && (how != 's' || fdatasync(disk) == 0), "disk");
    }
}

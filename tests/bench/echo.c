// SPDX-License-Identifier: MIT
// The floor: an epoll server that answers each request with an empty path, in a reply of the size
// that a daemon sends. It prints its TCP port once it listens.
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HEADER_SIZE = 16, RECORD_SIZE = 72, MAX_EVENTS = 256 };

static int check(int result, const char* what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static int watch(int epoll, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    check(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    return fd;
}

static int listen_on(const struct sockaddr* address, socklen_t size)
{
    const int fd = check(socket(address->sa_family, SOCK_STREAM, 0), "socket");
    check(bind(fd, address, size), "bind");
    check(listen(fd, SOMAXCONN), "listen");
    return fd;
}

// The benchmark's clients send one whole request at a time.
static void answer(int fd)
{
    char message[HEADER_SIZE + 8 * RECORD_SIZE];
    if (recv(fd, message, sizeof message, 0) < HEADER_SIZE) {
        close(fd);
        return;
    }
    memset(message + HEADER_SIZE, 0, RECORD_SIZE);
    send(fd, message, HEADER_SIZE + RECORD_SIZE, MSG_NOSIGNAL);
}

int main(int argc, char** argv)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    if (argc != 2 || strlen(argv[1]) >= sizeof local.sun_path)
        errx(2, "usage: bench-echo SOCKET");
    memcpy(local.sun_path, argv[1], strlen(argv[1]));
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof loopback;

    const int epoll = check(epoll_create1(0), "epoll_create1");
    const int over_unix = watch(epoll, listen_on((struct sockaddr*)&local, sizeof local));
    const int over_tcp = watch(epoll, listen_on((struct sockaddr*)&loopback, size));
    const int on = 1; // accepted sockets inherit it
    check(setsockopt(over_tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    check(getsockname(over_tcp, (struct sockaddr*)&loopback, &size), "getsockname");
    dprintf(STDOUT_FILENO, "%u\n", ntohs(loopback.sin_port));

    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        const int count = epoll_wait(epoll, events, MAX_EVENTS, -1);
        for (int i = 0; i < count; ++i) {
            const int fd = events[i].data.fd;
            if (fd == over_unix || fd == over_tcp)
                watch(epoll, check(accept(fd, NULL, NULL), "accept"));
            else
                answer(fd);
        }
    }
}

// SPDX-License-Identifier: MIT
// A job that lives through an upgrade: resolves one host again and again. It starts a line with
// each answer that differs from the last, and prints a dot for each answer.
#include <err.h>
#include <ibresolve.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { most_lookups = 100000, pause_us = 20000 };

struct answer {
    const char* from; // "none", "daemon" or "table"
    struct ibv_path_record path;
};

static struct answer ask_librdmacm(const char* host)
{
    const struct rdma_addrinfo hints = {.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo* entries;
    if (rdma_getaddrinfo(host, "7471", &hints, &entries))
        err(1, "rdma_getaddrinfo");
    struct answer answer = {"none"};
    if (entries->ai_route_len)
        answer = (struct answer){"daemon", ((const struct ibv_path_data*)entries->ai_route)->path};
    rdma_freeaddrinfo(entries);
    return answer;
}

static struct answer ask_library(const char* host, uint32_t flags)
{
    static struct ibresolve* handle;
    struct ibresolve_request request = {.flags = flags};
    if ((!handle && ibresolve_open(&handle, NULL)) ||
        ibresolve_parse_addr(&request.destination, IBRESOLVE_ADDR_NONE, host))
        errx(1, "cannot ask for %s", host);
    struct ibresolve_result result;
    if (ibresolve_path(handle, &request, &result))
        return (struct answer){"none"};
    return (struct answer){result.flags & IBRESOLVE_RESULT_FROM_TABLE ? "table" : "daemon",
                           result.route.path};
}

static struct answer ask(const char* way, const char* host)
{
    if (strcmp(way, "librdmacm") == 0)
        return ask_librdmacm(host);
    return ask_library(host, strcmp(way, "no-table") == 0 ? IBRESOLVE_NO_TABLE : 0);
}

int main(int argc, char** argv)
{
    if (argc != 3)
        errx(2, "usage: long-job librdmacm|library|no-table HOST");
    struct answer last = {""};
    for (int i = 0; i < most_lookups; i++) {
        const struct answer answer = ask(argv[1], argv[2]);
        if (strcmp(answer.from, last.from) != 0 ||
            memcmp(&answer.path, &last.path, sizeof(last.path)) != 0) {
            printf("\n%s ", answer.from);
            for (size_t byte = 0; byte < sizeof(answer.path); byte++)
                printf("%02x", ((const unsigned char*)&answer.path)[byte]);
        }
        putchar('.');
        fflush(stdout);
        last = answer;
        usleep(pause_us);
    }
    return 0;
}

// SPDX-License-Identifier: MIT
// Shows every byte of what rdma_getaddrinfo() returns. With an argument it calls libibresolve's.
#include "probe.h"

#include <errno.h>
#include <ibresolve.h>
#include <rdma/rdma_cma.h>
#include <rdma/rsocket.h>

static void print_entry(const struct rdma_addrinfo* entry)
{
    printf("{\"flags\": %d, \"family\": %d, \"qp_type\": %d, \"port_space\": %d, \"names\": %d",
           entry->ai_flags, entry->ai_family, entry->ai_qp_type, entry->ai_port_space,
           entry->ai_src_canonname || entry->ai_dst_canonname);
    print_binary("source", entry->ai_src_addr, entry->ai_src_len);
    print_binary("destination", entry->ai_dst_addr, entry->ai_dst_len);
    print_binary("route", entry->ai_route, entry->ai_route_len);
    print_binary("connect", entry->ai_connect, entry->ai_connect_len);
    printf("}%s", entry->ai_next ? ", " : "");
}

static void look_up(struct ibresolve* handle, const struct command* command)
{
    struct blob source, destination, route;
    struct rdma_addrinfo hints = {
        .ai_flags = number(command, "flags"),
        .ai_family = number(command, "family"),
        .ai_qp_type = number(command, "qp_type"),
        .ai_port_space = number(command, "port_space"),
        .ai_src_addr = binary(command, "source", &source),
        .ai_dst_addr = binary(command, "destination", &destination),
        .ai_route = binary(command, "route", &route),
    };
    hints.ai_src_len = source.size;
    hints.ai_dst_len = destination.size;
    hints.ai_route_len = route.size;
    const char* node = text(command, "node");
    const char* service = text(command, "service");
    const struct rdma_addrinfo* given = number(command, "no_hints") ? NULL : &hints;

    struct rdma_addrinfo* list = NULL;
    const int error = handle ? ibresolve_getaddrinfo(handle, node, service, given, &list)
                             : rdma_getaddrinfo(node, service, given, &list);
    printf("{\"error\": %d, \"errno\": %d, \"entries\": [", error, error == -1 ? errno : 0);
    for (const struct rdma_addrinfo* entry = list; entry; entry = entry->ai_next)
        print_entry(entry);
    puts("]}");
    rdma_freeaddrinfo(list);
}

// Takes the place of librdmacm's, which would hand the route to the kernel.
int rdma_set_option(struct rdma_cm_id* id, int level, int name, void* value, size_t size)
{
    (void)id;
    if (level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH)
        print_binary("route", value, size);
    return 0;
}

static void resolve_route(const struct command* command)
{
    struct ibv_device device = {.transport_type = IBV_TRANSPORT_IB};
    struct ibv_context context = {.device = &device};
    struct rdma_event_channel no_kernel = {.fd = -1};
    struct {
        struct rdma_cm_id id;
        char private_part[4096]; // zero means asynchronous: no waiting for an event
    } whole = {.id = {.verbs = &context, .channel = &no_kernel}};
    struct blob address;
    binary(command, "source", &address);
    memcpy(&whole.id.route.addr.src_storage, address.bytes, address.size);
    binary(command, "destination", &address);
    memcpy(&whole.id.route.addr.dst_storage, address.bytes, address.size);

    printf("{\"call\": \"rdma_resolve_route\"");
    const int error = rdma_resolve_route(&whole.id, 2000);
    printf(", \"asked_kernel\": %s}\n", error ? "true" : "false");
}

int main(int argc, char** argv)
{
    (void)argv;
    struct ibresolve* handle = NULL;
    if (argc > 1 && ibresolve_open(&handle, NULL) != 0)
        return 1;
    for (struct command command; next_command(&command);) {
        if (is_call(&command, "resolve_route"))
            resolve_route(&command);
        else if (is_call(&command, "rsocket"))
            printf("{\"socket\": %d}\n", rsocket(AF_INET, SOCK_STREAM, 0));
        else
            look_up(handle, &command);
    }
    ibresolve_close(handle);
    return 0;
}

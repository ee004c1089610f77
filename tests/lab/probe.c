// SPDX-License-Identifier: MIT
// Shows test_rig.py what an ordinary program, linked to the stock libraries, sees on a node.
#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static struct ibv_context* open_device(void)
{
    struct ibv_device** devices = ibv_get_device_list(NULL);
    REQUIRE(devices && devices[0]);
    struct ibv_context* context = ibv_open_device(devices[0]);
    REQUIRE(context);
    ibv_free_device_list(devices);
    return context;
}

// Prints each event's name, and the port's LID and second GID at that time.
static void print_events(void)
{
    struct ibv_context* context = open_device();
    REQUIRE(fcntl(context->async_fd, F_SETFL, O_NONBLOCK) == 0);
    struct ibv_async_event event;
    REQUIRE(ibv_get_async_event(context, &event) == -1 && errno == EAGAIN);
    puts("ready");
    while (poll(&(struct pollfd){.fd = context->async_fd, .events = POLLIN}, 1, -1) == 1) {
        struct ibv_port_attr port;
        union ibv_gid gid;
        char text[INET6_ADDRSTRLEN];
        REQUIRE(ibv_get_async_event(context, &event) == 0);
        REQUIRE(ibv_query_port(context, 1, &port) == 0 && ibv_query_gid(context, 1, 1, &gid) == 0);
        printf("%s, %u, %s\n", ibv_event_type_str(event.event_type), port.lid,
               inet_ntop(AF_INET6, gid.raw, text, sizeof text));
        ibv_ack_async_event(&event);
    }
}

static void use_up_low_descriptors(void)
{
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
    for (int fd = 0; fd < 2100;)
        REQUIRE((fd = dup(STDERR_FILENO)) >= 0);
}

// Asks for all NodeRecords. Prints the result, length and status of each umad_recv.
static void print_table_reads(int timeout_ms)
{
    use_up_low_descriptors();
    umad_port_t port;
    REQUIRE(umad_init() == 0 && umad_get_port(NULL, 0, &port) == 0);
    int fd = umad_open_port(port.ca_name, port.portnum);
    int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 1, NULL);
    REQUIRE(agent >= 0);

    int length = sizeof(struct umad_sa_packet);
    void* buffer = calloc(1, umad_size() + (size_t)length);
    *(struct umad_hdr*)umad_get_mad(buffer) = (struct umad_hdr){
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = UMAD_CLASS_SUBN_ADM,
        .class_version = UMAD_SA_CLASS_VERSION,
        .method = UMAD_SA_METHOD_GET_TABLE,
        .attr_id = htobe16(UMAD_SA_ATTR_NODE_REC),
    };
    umad_set_addr(buffer, (int)port.sm_lid, 1, (int)port.sm_sl, (int)UMAD_QKEY);
    REQUIRE(umad_send(fd, agent, buffer, length, timeout_ms, 0) == 0);
    for (int result = -ENOSPC; result == -ENOSPC;) {
        REQUIRE(buffer = realloc(buffer, umad_size() + (size_t)length));
        result = umad_recv(fd, buffer, &length, -1);
        printf("%d %d %d\n", result, length, umad_status(buffer));
    }
    free(buffer);
    umad_release_port(&port);
    umad_close_port(fd);
}

// Prints the family of rdma_getaddrinfo's first result, and its path record in hex.
static void print_route(const char* host)
{
    struct rdma_addrinfo hints = {.ai_port_space = RDMA_PS_TCP}, *result;
    REQUIRE(rdma_getaddrinfo(host, "7471", &hints, &result) == 0);
    REQUIRE(result->ai_route_len >= sizeof(struct ibv_path_data));
    printf("%d ", result->ai_family);
    const uint8_t* path = (const uint8_t*)&((struct ibv_path_data*)result->ai_route)->path;
    for (size_t i = 0; i < sizeof(struct ibv_path_record); i++)
        printf("%02x", path[i]);
    puts("");
    rdma_freeaddrinfo(result);
}

int main(int argc, char** argv)
{
    setlinebuf(stdout);
    if (argc == 2 && strcmp(argv[1], "events") == 0) {
        print_events();
    } else if (argc == 3 && strcmp(argv[1], "table") == 0) {
        print_table_reads((int)strtol(argv[2], NULL, 10));
    } else if (argc == 3 && strcmp(argv[1], "route") == 0) {
        print_route(argv[2]);
    } else {
        fputs("usage: lab-probe events | table TIMEOUT_MS | route HOST\n", stderr);
        return 2;
    }
    return 0;
}

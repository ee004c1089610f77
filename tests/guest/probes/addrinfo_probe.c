// SPDX-License-Identifier: MIT
// Prints, as JSON, all that rdma_getaddrinfo returns and the route that rdma_resolve_route ends
// with. A step that fails is reported there; the exit status is for misuse only.
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <infiniband/ib.h>
#include <infiniband/sa.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { without_selector = 0x3f };

static int timeout_ms = 30000;

static const char usage[] = "usage: addrinfo-probe [--source IP] [--service PORT] "
                            "[--flags RAI_BITS] [--timeout MS] [--no-route] HOST";

static void print_ip(const char* key, int family, const void* address)
{
    char text[INET6_ADDRSTRLEN];
    printf("\"%s\": \"%s\", ", key, inet_ntop(family, address, text, sizeof(text)));
}

static void print_address(const char* key, const struct sockaddr* address, socklen_t length)
{
    if (!address) {
        printf("\"%s\": null, ", key);
        return;
    }
    printf("\"%s\": {", key);
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in* in = (const void*)address;
        print_ip("address", AF_INET, &in->sin_addr);
        printf("\"port\": %u, ", ntohs(in->sin_port));
    } else if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6* in6 = (const void*)address;
        print_ip("address", AF_INET6, &in6->sin6_addr);
        printf("\"port\": %u, \"scope\": %u, ", ntohs(in6->sin6_port), in6->sin6_scope_id);
    } else if (address->sa_family == AF_IB) {
        const struct sockaddr_ib* ib = (const void*)address;
        print_ip("address", AF_INET6, &ib->sib_addr);
        printf("\"pkey\": %u, \"flow\": %u, \"service_id\": %llu, \"service_mask\": %llu, ",
               ntohs(ib->sib_pkey), ntohl(ib->sib_flowinfo),
               (unsigned long long)be64toh(ib->sib_sid),
               (unsigned long long)be64toh(ib->sib_sid_mask));
    }
    printf("\"family\": %u, \"length\": %u}, ", address->sa_family, length);
}

static void print_path(const struct ibv_sa_path_rec* path)
{
    printf("{");
    print_ip("sgid", AF_INET6, &path->sgid);
    print_ip("dgid", AF_INET6, &path->dgid);
    printf("\"slid\": %u, \"dlid\": %u, \"pkey\": %u, \"sl\": %u, \"mtu\": %u, \"rate\": %u, "
           "\"packet_life\": %u}",
           ntohs(path->slid), ntohs(path->dlid), ntohs(path->pkey), path->sl, path->mtu, path->rate,
           path->packet_life_time);
}

static void print_hex(const char* key, const unsigned char* bytes, size_t length)
{
    printf("\"%s\": \"", key);
    for (size_t i = 0; i < length; i++)
        printf("%02x", bytes[i]);
    printf("\", ");
}

static void print_name(const char* key, const char* name)
{
    printf("\"%s\": %s", key, name ? "\"" : "null, ");
    if (!name)
        return;
    for (const unsigned char* c = (const unsigned char*)name; *c; c++)
        printf(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    printf("\", ");
}

static void print_entry(const struct rdma_addrinfo* entry)
{
    printf("{\"flags\": %d, \"family\": %d, \"qp_type\": %d, \"port_space\": %d, ", entry->ai_flags,
           entry->ai_family, entry->ai_qp_type, entry->ai_port_space);
    print_address("source", entry->ai_src_addr, entry->ai_src_len);
    print_address("destination", entry->ai_dst_addr, entry->ai_dst_len);
    print_name("source_name", entry->ai_src_canonname);
    print_name("destination_name", entry->ai_dst_canonname);
    print_hex("connect", entry->ai_connect, entry->ai_connect_len);
    print_hex("route_bytes", entry->ai_route, entry->ai_route_len);
    printf("\"paths\": [");
    const struct ibv_path_data* data = entry->ai_route;
    for (size_t i = 0; i < entry->ai_route_len / sizeof(*data); i++) {
        const struct ibv_path_record* wire = &data[i].path;
        printf("%s", i ? ", " : "");
        print_path(&(struct ibv_sa_path_rec){
            .sgid = wire->sgid,
            .dgid = wire->dgid,
            .slid = wire->slid,
            .dlid = wire->dlid,
            .pkey = wire->pkey,
            .sl = ntohs(wire->qosclass_sl) & 0xf,
            .mtu = wire->mtu & without_selector,
            .rate = wire->rate & without_selector,
            .packet_life_time = wire->packetlifetime & without_selector,
        });
    }
    printf("]}");
}

// Takes the IP entry, as a program does that knows nothing of AF_IB.
static void print_route(const struct rdma_addrinfo* entry)
{
    while (entry->ai_family == AF_IB && entry->ai_next)
        entry = entry->ai_next;
    struct rdma_cm_id* id;
    if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
        err(2, "rdma_create_id");
    if (rdma_resolve_addr(id, entry->ai_src_addr, entry->ai_dst_addr, timeout_ms)) {
        printf(", \"error\": \"rdma_resolve_addr\", \"errno\": %d", errno);
    } else if (rdma_resolve_route(id, timeout_ms)) {
        printf(", \"error\": \"rdma_resolve_route\", \"errno\": %d", errno);
    } else if (id->route.num_paths) {
        printf(", \"device\": \"%s\", \"route\": ", ibv_get_device_name(id->verbs->device));
        print_path(id->route.path_rec);
    }
    rdma_destroy_id(id);
}

int main(int argc, char** argv)
{
    static const struct option options[] = {
        {"source", required_argument, NULL, 's'}, {"service", required_argument, NULL, 'p'},
        {"flags", required_argument, NULL, 'f'},  {"timeout", required_argument, NULL, 't'},
        {"no-route", no_argument, NULL, 'n'},     {0}};
    struct rdma_addrinfo hints = {.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    struct addrinfo* source = NULL;
    const char* service = "7471";
    bool route = true;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's' && !source && !getaddrinfo(optarg, NULL, NULL, &source)) {
            hints.ai_src_addr = source->ai_addr;
            hints.ai_src_len = source->ai_addrlen;
        } else if (option == 'p') {
            service = optarg;
        } else if (option == 'f') {
            hints.ai_flags = (int)strtol(optarg, NULL, 0);
        } else if (option == 't') {
            timeout_ms = (int)strtol(optarg, NULL, 0);
        } else if (option == 'n') {
            route = false;
        } else {
            errx(2, "%s", usage);
        }
    }
    if (optind != argc - 1)
        errx(2, "%s", usage);

    struct rdma_addrinfo* entries;
    const int status = rdma_getaddrinfo(argv[optind], service, &hints, &entries);
    if (status) {
        printf("{\"entries\": [], \"error\": \"rdma_getaddrinfo\", \"status\": %d, \"errno\": %d",
               status, errno);
    } else {
        printf("{\"entries\": [");
        for (const struct rdma_addrinfo* entry = entries; entry; entry = entry->ai_next) {
            print_entry(entry);
            printf("%s", entry->ai_next ? ", " : "]");
        }
        if (route)
            print_route(entries);
        rdma_freeaddrinfo(entries);
    }
    puts("}");
    if (source)
        freeaddrinfo(source);
    return 0;
}

// SPDX-License-Identifier: MIT
// Calls libibresolve and its libacm functions from C. The argument is where the daemon is.
#include "probe.h"

#include <errno.h>
#include <ibresolve.h>
#include <ibresolve/libacm.h>
#include <inttypes.h>

static struct ibresolve_addr address(const struct command* command, const char* key,
                                     const char* type_key)
{
    struct ibresolve_addr parsed = {0};
    if (text(command, key) &&
        ibresolve_parse_addr(&parsed, number(command, type_key), text(command, key)) != 0)
        abort();
    return parsed;
}

static void print_result(const struct ibresolve_result* result)
{
    printf("\"error\": %d, \"status\": %d, \"from_table\": %u, \"route_flags\": %u", result->error,
           result->acm_status, result->flags & IBRESOLVE_RESULT_FROM_TABLE, result->route.flags);
    print_binary("path", &result->route.path, sizeof(result->route.path));
    print_binary("source", &result->source, sizeof(result->source));
}

static void print_counters(int error, const uint64_t* values, size_t count)
{
    printf("\"error\": %d, \"counters\": [", error);
    for (size_t i = 0; error == 0 && i < count; ++i)
        printf("%s%" PRIu64, i > 0 ? ", " : "", values[i]);
    printf("]");
}

static void path(struct ibresolve* handle, const struct command* command)
{
    struct blob hint;
    const struct ibresolve_request request = {
        address(command, "to", "to_type"), address(command, "source", "source_type"),
        binary(command, "hint", &hint), number(command, "flags")};
    struct ibresolve_result result;
    ibresolve_path(handle, &request, &result);
    print_result(&result);
}

// Request N is for the lab's node N % nodes + 1.
static void batch(struct ibresolve* handle, const struct command* command)
{
    const int count = number(command, "count");
    struct ibresolve_request* requests = calloc(count, sizeof(*requests));
    struct ibresolve_result* results = calloc(count, sizeof(*results));
    for (int i = 0; i < count; ++i) {
        requests[i].destination.type = IBRESOLVE_ADDR_IPV4;
        requests[i].destination.u.ipv4.s_addr = htobe32(0x7f010001 + i % number(command, "nodes"));
    }
    printf("\"error\": %d, \"results\": [",
           ibresolve_batch(handle, requests, results, count, NULL, NULL));
    for (int i = 0; i < count; ++i) {
        printf("%s{", i > 0 ? ", " : "");
        print_result(&results[i]);
        printf("}");
    }
    printf("]");
    free(requests);
    free(results);
}

static void counters(struct ibresolve* handle, const struct command* command)
{
    uint64_t values[16];
    size_t count = 16;
    const int error = ibresolve_counters(handle, number(command, "index"), values, &count);
    print_counters(error, values, count);
}

static void endpoint(struct ibresolve* handle, const struct command* command)
{
    struct ibresolve_endpoint* found = NULL;
    printf("\"error\": %d", ibresolve_get_endpoint(handle, number(command, "index"), &found));
    if (!found)
        return;
    printf(", \"guid\": %" PRIu64 ", \"port\": %u, \"pkey\": %u, \"provider\": \"%s\"",
           found->device_guid, found->port, found->pkey, found->provider);
    printf(", \"addresses\": [");
    for (uint32_t i = 0; i < found->address_count; ++i)
        printf("%s\"%s\"", i > 0 ? ", " : "", found->addresses[i]);
    printf("]");
    free(found);
}

static int error_of(int returned)
{
    return returned == -1 ? errno : -returned;
}

static void acm_resolve(const struct command* command)
{
    struct blob source, to;
    struct ibv_path_data* paths = NULL;
    int count = 0;
    const uint32_t flags = number(command, "flags");
    printf("\"error\": %d",
           error_of(is_call(command, "acm_name")
                        ? ib_acm_resolve_name(text(command, "source"), text(command, "to"), &paths,
                                              &count, flags, 0)
                        : ib_acm_resolve_ip(binary(command, "source", &source),
                                            binary(command, "to", &to), &paths, &count, flags, 0)));
    if (count == 1)
        print_binary("path", &paths->path, sizeof(paths->path));
    ib_acm_free_paths(paths);
}

static void acm_path(const struct command* command)
{
    struct blob hint;
    struct ibv_path_record* record = binary(command, "hint", &hint);
    printf("\"error\": %d", error_of(ib_acm_resolve_path(record, number(command, "flags"))));
    print_binary("path", record, sizeof(*record));
}

static void acm_counters(const struct command* command)
{
    struct blob source;
    uint64_t* values = NULL;
    int count = 0;
    const int type = number(command, "type");
    const int error = error_of(
        type ? ib_acm_query_perf_ep_addr(binary(command, "source", &source), type, &values, &count)
             : ib_acm_query_perf(number(command, "index"), &values, &count));
    print_counters(error, values, count);
    ib_acm_free_perf(values);
}

static void acm_endpoint(const struct command* command)
{
    struct acm_ep_config_data* found = NULL;
    printf("\"error\": %d",
           error_of(ib_acm_enum_ep(number(command, "index"), &found, number(command, "port"))));
    if (!found)
        return;
    printf(", \"guid\": %" PRIu64 ", \"port\": %u, \"pkey\": %u, \"provider\": \"%s\"",
           found->dev_guid, found->port_num, found->pkey, (char*)found->prov_name);
    printf(", \"addresses\": [");
    for (int i = 0; i < found->addr_cnt; ++i)
        printf("%s\"%s\"", i > 0 ? ", " : "", (char*)found->addrs[i].name);
    printf("]");
    ib_acm_free_ep_data(found);
}

int main(int argc, char** argv)
{
    struct ibresolve* handle = NULL;
    if (ibresolve_open(&handle, argc > 1 ? argv[1] : NULL) != 0)
        return 1;
    for (struct command command; next_command(&command); puts("}")) {
        printf("{");
        if (is_call(&command, "path"))
            path(handle, &command);
        else if (is_call(&command, "batch"))
            batch(handle, &command);
        else if (is_call(&command, "counters"))
            counters(handle, &command);
        else if (is_call(&command, "endpoint"))
            endpoint(handle, &command);
        else if (is_call(&command, "acm_connect"))
            printf("\"error\": %d", error_of(ib_acm_connect(text(&command, "to"))));
        else if (is_call(&command, "acm_name") || is_call(&command, "acm_ip"))
            acm_resolve(&command);
        else if (is_call(&command, "acm_path"))
            acm_path(&command);
        else if (is_call(&command, "acm_counters"))
            acm_counters(&command);
        else if (is_call(&command, "acm_endpoint"))
            acm_endpoint(&command);
    }
    ib_acm_disconnect();
    ibresolve_close(handle);
    return 0;
}

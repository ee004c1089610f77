// SPDX-License-Identifier: MIT
// The part of libibumad that reads sysfs: each adapter has one port.
#include "link.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned gigabits(const struct lab_port* port)
{
    static const unsigned lanes[] = {1, 4, 8, 12, 2};
    static const unsigned tenths_per_lane[] = {25, 50, 100, 100, 140, 250, 500, 1000};
    if (!port->width || !port->speed)
        return 0;
    return lanes[__builtin_ctz(port->width) % 5] * tenths_per_lane[__builtin_ctz(port->speed) % 8] /
           10;
}

int umad_init(void)
{
    return 0;
}

int umad_done(void)
{
    return 0;
}

int umad_get_port(const char* ca_name, int portnum, umad_port_t* port)
{
    const int adapter = lab_find_adapter(ca_name);
    if (adapter < 0)
        return adapter;
    struct lab_port facts;
    if (portnum < 0 || portnum > 1 || lab_query_port(adapter, &facts) < 0)
        return -EIO;
    *port = (umad_port_t){
        .portnum = 1,
        .base_lid = facts.lid,
        .lmc = facts.lmc,
        .sm_lid = facts.sm_lid,
        .sm_sl = facts.sm_sl,
        .state = facts.state,
        .phys_state = facts.physical_state,
        .rate = gigabits(&facts),
        .capmask = htobe32(facts.capabilities),
        .gid_prefix = htobe64(facts.prefix),
        .port_guid = htobe64(facts.guids[0]),
        .pkeys_size = LAB_PKEYS,
        .pkeys = malloc(sizeof facts.pkeys),
        .link_layer = "InfiniBand",
    };
    strcpy(port->ca_name, lab_adapter_name(adapter));
    if (!port->pkeys)
        return -ENOMEM;
    memcpy(port->pkeys, facts.pkeys, sizeof facts.pkeys);
    return 0;
}

int umad_release_port(umad_port_t* port)
{
    free(port->pkeys);
    port->pkeys = NULL;
    port->pkeys_size = 0;
    return 0;
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca)
{
    lab_slow_call("IBLAB_READINGS", ca_name);
    const int adapter = lab_find_adapter(ca_name);
    if (adapter < 0)
        return adapter;
    struct lab_port facts;
    int result = lab_query_port(adapter, &facts);
    if (result < 0)
        return result;
    umad_port_t* port = malloc(sizeof *port);
    result = port ? umad_get_port(ca_name, 1, port) : -ENOMEM;
    if (result < 0) {
        free(port);
        return result;
    }
    *ca = (umad_ca_t){
        .node_type = 1,
        .numports = 1,
        .ca_type = "simulator",
        .node_guid = htobe64(facts.node_guid),
        .system_guid = htobe64(facts.node_guid),
        .ports = {NULL, port},
    };
    strcpy(ca->ca_name, port->ca_name);
    return 0;
}

int umad_release_ca(umad_ca_t* ca)
{
    if (ca->ports[1])
        umad_release_port(ca->ports[1]);
    free(ca->ports[1]);
    ca->ports[1] = NULL;
    return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
    int count = 0;
    for (; count < max && count < lab_adapter_count(); count++)
        strcpy(cas[count], lab_adapter_name(count));
    return count;
}

int umad_get_ca_portguids(const char* ca_name, __be64* portguids, int max)
{
    umad_port_t port;
    if (max < 2)
        return -ENOMEM;
    if (umad_get_port(ca_name, 1, &port) < 0)
        return -ENODEV;
    portguids[0] = 0;
    portguids[1] = port.port_guid;
    umad_release_port(&port);
    return 2;
}

struct umad_device_node* umad_get_ca_device_list(void)
{
    struct umad_device_node* list = calloc(LAB_MOST_ADAPTERS + 1, sizeof *list);
    if (!list)
        return NULL;
    const int count = lab_adapter_count();
    for (int i = 0; i < count; i++)
        list[i].ca_name = lab_adapter_name(i);
    list[count].ca_name = getenv("IBLAB_EXTRA_DEVICE");
    for (int i = 0; i < count && list[i + 1].ca_name; i++)
        list[i].next = &list[i + 1];
    errno = 0;
    return list;
}

void umad_free_ca_device_list(struct umad_device_node* head)
{
    free(head);
}

// The relay marks a port as an SM's when an agent on it offers to answer SMPs.
int umad_get_issm_path(const char* ca_name, int portnum, char path[], int max)
{
    (void)ca_name;
    (void)portnum;
    snprintf(path, (size_t)max, "/dev/null");
    return 0;
}

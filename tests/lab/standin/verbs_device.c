// SPDX-License-Identifier: MIT
// libibverbs' devices, port queries and asynchronous events.
#include "verbs.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef ibv_query_port

static struct ibv_device devices[LAB_MOST_ADAPTERS];
static pthread_once_t devices_described = PTHREAD_ONCE_INIT;

static void describe_devices(void)
{
    for (int i = 0; i < LAB_MOST_ADAPTERS; i++) {
        devices[i].node_type = IBV_NODE_CA;
        devices[i].transport_type = IBV_TRANSPORT_IB;
        strcpy(devices[i].name, lab_adapter_name(i));
    }
}

int lab_adapter_of(const struct ibv_context* context)
{
    return ibv_get_device_index(context->device);
}

static bool query(const struct ibv_context* context, uint8_t port_num, int index, int table_size,
                  struct lab_port* port)
{
    if (port_num == 1 && index >= 0 && index < table_size)
        return lab_query_port(lab_adapter_of(context), port) == 0;
    errno = EINVAL;
    return false;
}

struct ibv_device** ibv_get_device_list(int* count)
{
    pthread_once(&devices_described, describe_devices);
    struct ibv_device** list = calloc(LAB_MOST_ADAPTERS + 1, sizeof(struct ibv_device*));
    const int listed = list ? lab_adapter_count() : 0;
    for (int i = 0; i < listed; i++)
        list[i] = &devices[i];
    if (count)
        *count = listed;
    return list;
}

void ibv_free_device_list(struct ibv_device** list)
{
    free(list);
}

const char* ibv_get_device_name(struct ibv_device* device)
{
    return device->name;
}

int ibv_get_device_index(struct ibv_device* device)
{
    return (int)(device - devices);
}

__be64 ibv_get_device_guid(struct ibv_device* device)
{
    struct lab_port port;
    return lab_query_port(ibv_get_device_index(device), &port) == 0 ? htobe64(port.node_guid) : 0;
}

struct ibv_context* ibv_open_device(struct ibv_device* device)
{
    if (getenv("IBLAB_NO_VERBS")) {
        errno = EACCES;
        return NULL;
    }
    unsigned id;
    struct ibv_context* context = calloc(1, sizeof *context);
    if (!context ||
        (context->async_fd = lab_open(ibv_get_device_index(device), "events", &id)) < 0) {
        free(context);
        return NULL;
    }
    context->device = device;
    context->cmd_fd = -1;
    context->num_comp_vectors = 1;
    context->ops.poll_cq = lab_poll_cq;
    context->ops.req_notify_cq = lab_arm_cq;
    context->ops.post_send = lab_post_send;
    context->ops.post_recv = lab_post_recv;
    return context;
}

int ibv_close_device(struct ibv_context* context)
{
    lab_slow_call("IBLAB_FIRMWARE", "close_device");
    close(context->async_fd);
    free(context);
    return 0;
}

int ibv_query_device(struct ibv_context* context, struct ibv_device_attr* attributes)
{
    __be64 guid = ibv_get_device_guid(context->device);
    *attributes = (struct ibv_device_attr){.node_guid = guid,
                                           .sys_image_guid = guid,
                                           .max_qp_wr = 1 << 15,
                                           .max_sge = 4,
                                           .max_cqe = 1 << 22,
                                           .max_pkeys = LAB_PKEYS,
                                           .phys_port_cnt = 1};
    return 0;
}

int ibv_query_port(struct ibv_context* context, uint8_t port_num, struct _compat_ibv_port_attr* out)
{
    struct lab_port port;
    if (!query(context, port_num, 0, 1, &port))
        return errno;
    struct ibv_port_attr attributes = {
        .state = port.state,
        .max_mtu = port.mtu,
        .active_mtu = port.mtu,
        .gid_tbl_len = LAB_GIDS,
        .port_cap_flags = port.capabilities,
        .pkey_tbl_len = LAB_PKEYS,
        .lid = (uint16_t)port.lid,
        .sm_lid = (uint16_t)port.sm_lid,
        .lmc = (uint8_t)port.lmc,
        .sm_sl = (uint8_t)port.sm_sl,
        .subnet_timeout = (uint8_t)port.subnet_timeout,
        .active_width = (uint8_t)port.width,
        .active_speed = (uint8_t)port.speed,
        .phys_state = (uint8_t)port.physical_state,
        .link_layer = IBV_LINK_LAYER_INFINIBAND,
    };
    memcpy(out, &attributes, offsetof(struct ibv_port_attr, flags));
    return 0;
}

// As on Mellanox adapters, an unused entry has the subnet prefix and a GUID of zero.
int ibv_query_gid(struct ibv_context* context, uint8_t port_num, int index, union ibv_gid* gid)
{
    struct lab_port port;
    if (!query(context, port_num, index, LAB_GIDS, &port))
        return -1;
    gid->global.subnet_prefix = htobe64(port.prefix);
    gid->global.interface_id = htobe64(port.guids[index]);
    return 0;
}

int ibv_query_pkey(struct ibv_context* context, uint8_t port_num, int index, __be16* pkey)
{
    struct lab_port port;
    if (!query(context, port_num, index, LAB_PKEYS, &port))
        return -1;
    *pkey = htobe16(port.pkeys[index]);
    return 0;
}

int ibv_get_pkey_index(struct ibv_context* context, uint8_t port_num, __be16 pkey)
{
    struct lab_port port;
    if (!query(context, port_num, 0, 1, &port))
        return -1;
    for (int index = 0; index < LAB_PKEYS; index++)
        if (port.pkeys[index] == be16toh(pkey))
            return index;
    errno = ENOENT;
    return -1;
}

int ibv_get_async_event(struct ibv_context* context, struct ibv_async_event* event)
{
    uint8_t type;
    ssize_t size = read(context->async_fd, &type, 1);
    if (size == 0)
        errno = EIO;
    if (size != 1)
        return -1;
    *event = (struct ibv_async_event){.element.port_num = 1, .event_type = type};
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event* event)
{
    (void)event; // port events need no acknowledgement
}

// SPDX-License-Identifier: MIT
// Stand-ins for the functions of libibverbs and librdmacm that need a device.
#include "fake_devices.hpp"

#include <rdma/rdma_cma.h>

#include <cstddef>
#include <cstring>

fake::Devices fake::devices;
using fake::devices;

ibv_device**(ibv_get_device_list)(int* count)
{
    static ibv_device device;
    static ibv_device* list[] = {&device, nullptr};
    *count = devices.present ? 1 : 0;
    return list;
}

void ibv_free_device_list(ibv_device** /*list*/) {}

__be64 ibv_get_device_guid(ibv_device* /*device*/)
{
    return 1;
}

int ibv_get_device_index(ibv_device* /*device*/)
{
    return 0;
}

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* attr)
{
    *attr = {.max_qp_rd_atom = 16,
             .max_qp_init_rd_atom = 16,
             .local_ca_ack_delay = devices.ack_delay,
             .phys_port_cnt = static_cast<uint8_t>(devices.ports.size())};
    return 0;
}

int(ibv_query_port)(ibv_context* /*context*/, uint8_t number, _compat_ibv_port_attr* attr)
{
    fake::Port port = devices.ports.at(number - 1);
    port.attr.gid_tbl_len = static_cast<int>(port.gids.size());
    port.attr.pkey_tbl_len = static_cast<uint16_t>(port.pkeys.size());
    std::memcpy(attr, &port.attr, offsetof(ibv_port_attr, port_cap_flags2));
    return 0;
}

int ibv_query_gid(ibv_context* /*context*/, uint8_t number, int index, ibv_gid* gid)
{
    *gid = devices.ports.at(number - 1).gids.at(index);
    return 0;
}

int ibv_query_pkey(ibv_context* /*context*/, uint8_t number, int index, __be16* pkey)
{
    *pkey = htobe16(devices.ports.at(number - 1).pkeys.at(index));
    return 0;
}

int rdma_create_id(rdma_event_channel* /*channel*/, rdma_cm_id** id, void* /*context*/,
                   rdma_port_space /*space*/)
{
    static rdma_cm_id the_id;
    *id = &the_id;
    return 0;
}

int rdma_bind_addr(rdma_cm_id* /*id*/, sockaddr* /*address*/)
{
    return devices.af_ib ? 0 : -1;
}

int rdma_destroy_id(rdma_cm_id* /*id*/)
{
    return 0;
}

// SPDX-License-Identifier: MIT
// Answers the kernel as NVIDIA's ibarr does on a routed fabric: an address behind a gateway gets a
// GID on another subnet, and a path to that subnet gets three records. It ignores the rest.
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <infiniband/sa.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static union ibv_gid remote_gid;
static uint16_t own_lid, router_lid;

static struct ibv_path_record read_query(const struct nlmsghdr* request)
{
    struct ibv_path_record query = {0};
    const struct nlattr* attribute;
    mnl_attr_for_each(attribute, request, sizeof(struct rdma_ls_resolve_header))
    {
        const int type = mnl_attr_get_type(attribute) & RDMA_NLA_TYPE_MASK;
        if (type == LS_NLA_TYPE_DGID)
            memcpy(&query.dgid, mnl_attr_get_payload(attribute), sizeof query.dgid);
        else if (type == LS_NLA_TYPE_SGID)
            memcpy(&query.sgid, mnl_attr_get_payload(attribute), sizeof query.sgid);
    }
    return query;
}

static bool add_paths(const struct nlmsghdr* request, struct nlmsghdr* reply)
{
    struct ibv_path_data data = {.path = read_query(request)};
    if (data.path.dgid.global.subnet_prefix != remote_gid.global.subnet_prefix)
        return false;
    data.path.slid = htobe16(own_lid);
    data.path.dlid = htobe16(router_lid);
    data.path.flowlabel_hoplimit = htobe32(64);
    data.path.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE;
    data.path.pkey = 0xffff;
    data.path.mtu = 0x80 | IBV_MTU_2048;
    data.path.rate = 0x80 | IBV_RATE_10_GBPS;
    const uint32_t uses[] = {IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_BIDIRECTIONAL,
                             IBV_PATH_FLAG_OUTBOUND, IBV_PATH_FLAG_INBOUND};
    for (int i = 0; i < 3; i++) {
        data.flags = IBV_PATH_FLAG_PRIMARY | uses[i];
        mnl_attr_put(reply, LS_NLA_TYPE_PATH_RECORD, sizeof data, &data);
    }
    return true;
}

int main(int argc, char** argv)
{
    if (argc != 4 || inet_pton(AF_INET6, argv[1], &remote_gid) != 1)
        errx(2, "usage: router-probe REMOTE_GID OWN_LID ROUTER_LID");
    own_lid = (uint16_t)strtol(argv[2], NULL, 10);
    router_lid = (uint16_t)strtol(argv[3], NULL, 10);
    struct mnl_socket* kernel = mnl_socket_open(NETLINK_RDMA);
    if (!kernel || mnl_socket_bind(kernel, 1 << (RDMA_NL_GROUP_LS - 1), MNL_SOCKET_AUTOPID) < 0)
        err(1, "RDMA netlink");
    puts("listening");
    fflush(stdout);

    _Alignas(struct nlmsghdr) char input[4096], output[4096];
    while (mnl_socket_recvfrom(kernel, input, sizeof input) > 0) {
        const struct nlmsghdr* request = (const struct nlmsghdr*)input;
        struct nlmsghdr* reply = mnl_nlmsg_put_header(output);
        reply->nlmsg_type = request->nlmsg_type;
        reply->nlmsg_seq = request->nlmsg_seq;
        if (RDMA_NL_GET_OP(request->nlmsg_type) == RDMA_NL_LS_OP_IP_RESOLVE)
            mnl_attr_put(reply, LS_NLA_TYPE_DGID, sizeof remote_gid, &remote_gid);
        else if (!add_paths(request, reply))
            continue;
        mnl_socket_sendto(kernel, reply, reply->nlmsg_len);
    }
    err(1, "RDMA netlink");
}

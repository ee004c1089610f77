// SPDX-License-Identifier: MIT
// Decodes the kernel's requests, and encodes the replies.
#include "kernel_codec.hpp"

#include "netlink.hpp"

#include <rdma/rdma_netlink.h>

namespace ibr::kernel {
namespace {

using Body = decltype(Request::body);

template <typename Value>
bool take(ByteView bytes, Value& value)
{
    value = read_wire<Value>(bytes);
    return bytes.size() == sizeof(Value);
}

bool take(ByteView bytes, Gid& gid)
{
    if (bytes.size() != sizeof(rdma_nla_ls_gid))
        return false;
    gid = Gid::load(bytes.data());
    return true;
}

bool take_path_attribute(uint16_t type, ByteView value, ResolvePath& request)
{
    PathQuery& query = request.query;
    switch (type & RDMA_NLA_TYPE_MASK) {
    case LS_NLA_TYPE_SERVICE_ID:
        return take(value, query.service_id);
    case LS_NLA_TYPE_DGID:
        return take(value, query.dgid);
    case LS_NLA_TYPE_SGID:
        return take(value, query.sgid);
    case LS_NLA_TYPE_TCLASS:
        request.has_traffic_class = true;
        return take(value, query.traffic_class);
    case LS_NLA_TYPE_PKEY:
        return take(value, query.pkey.value);
    case LS_NLA_TYPE_QOS_CLASS:
        query.has_qos_class = true;
        return take(value, query.qos_class) && query.qos_class <= 0xfff;
    default: // if we ignored a mandatory attribute, the path could be wrong
        return (type & RDMA_NLA_F_MANDATORY) == 0;
    }
}

Body decode_path(const nlmsghdr& message)
{
    const auto header = netlink::family_header<rdma_ls_resolve_header>(message);
    if (!header || header->path_use >= LS_RESOLVE_PATH_USE_MAX)
        return {};
    const auto* device = reinterpret_cast<const char*>(header->device_name);
    ResolvePath request{.device = {device, strnlen(device, sizeof(header->device_name))},
                        .port = header->port_num};
    bool understood = true;
    netlink::for_each_attribute<rdma_ls_resolve_header>(
        message, [&](uint16_t type, ByteView value) {
            understood = take_path_attribute(type, value, request) && understood;
        });
    if (!understood || !request.query.dgid)
        return {};
    return request;
}

Body decode_ip(const nlmsghdr& message)
{
    const auto header = netlink::family_header<rdma_ls_ip_resolve_header>(message);
    std::optional<Address> address;
    bool understood = true;
    netlink::for_each_attribute<rdma_ls_ip_resolve_header>(
        message, [&](uint16_t type, ByteView value) {
            const int name = type & RDMA_NLA_TYPE_MASK;
            if (name == LS_NLA_TYPE_IPV4 && value.size() == 4)
                address = Address::ipv4(value.data());
            else if (name == LS_NLA_TYPE_IPV6 && value.size() == 16)
                address = Address::ipv6(value.data());
            else if ((type & RDMA_NLA_F_MANDATORY) != 0)
                understood = false;
        });
    if (!header || !address || !understood)
        return {};
    return ResolveIp{static_cast<int>(header->ifindex), *address};
}

} // namespace

std::vector<Request> decode(ByteView datagram)
{
    std::vector<Request> requests;
    netlink::for_each_message(datagram, [&](const nlmsghdr& message) {
        const uint16_t type = message.nlmsg_type;
        if (RDMA_NL_GET_CLIENT(type) != RDMA_NL_LS || (message.nlmsg_flags & NLM_F_REQUEST) == 0)
            return;
        const Ticket ticket{type, message.nlmsg_seq};
        if (RDMA_NL_GET_OP(type) == RDMA_NL_LS_OP_RESOLVE)
            requests.push_back({ticket, decode_path(message)});
        else if (RDMA_NL_GET_OP(type) == RDMA_NL_LS_OP_IP_RESOLVE)
            requests.push_back({ticket, decode_ip(message)});
    });
    return requests;
}

Bytes encode_path(Ticket ticket, const Path& path)
{
    const ibv_path_data data{.flags = path.usage_flags(), .path = path.to_wire()};
    return netlink::Builder(ticket.type, 0, ticket.sequence)
        .attribute(LS_NLA_TYPE_PATH_RECORD, &data, sizeof(data))
        .bytes();
}

Bytes encode_gid(Ticket ticket, const Gid& gid)
{
    rdma_nla_ls_gid value{};
    gid.store(value.gid);
    return netlink::Builder(ticket.type, 0, ticket.sequence)
        .attribute(LS_NLA_TYPE_DGID, &value, sizeof(value))
        .bytes();
}

Bytes encode_refusal(Ticket ticket)
{
    return netlink::Builder(ticket.type, RDMA_NL_LS_F_ERR, ticket.sequence).bytes();
}

} // namespace ibr::kernel

// SPDX-License-Identifier: MIT
// Reads rtnetlink's messages, and builds its requests.
#include "route_codec.hpp"

#include "netlink.hpp"

#include <linux/fib_rules.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>

#include <array>

namespace ibr::route {
namespace {

using Body = decltype(Message::body);

// An IPoIB hardware address is flags and a queue pair number, then the GID.
std::optional<Gid> gid_in(ByteView hardware_address)
{
    if (hardware_address.size() != 20)
        return std::nullopt;
    return Gid::load(hardware_address.data() + 4);
}

std::optional<Address> ip_in(int family, ByteView value)
{
    if (family == AF_INET && value.size() == 4)
        return Address::ipv4(value.data());
    if (family == AF_INET6 && value.size() == 16)
        return Address::ipv6(value.data());
    return std::nullopt;
}

Body decode_link(const nlmsghdr& message)
{
    const auto header = netlink::family_header<ifinfomsg>(message);
    if (!header || header->ifi_family != AF_UNSPEC)
        return {};
    Link link{.index = header->ifi_index};
    netlink::for_each_attribute<ifinfomsg>(message, [&](uint16_t type, ByteView value) {
        const auto* text = reinterpret_cast<const char*>(value.data());
        if (type == IFLA_IFNAME)
            link.name.assign(text, strnlen(text, value.size()));
        else if (type == IFLA_ADDRESS)
            link.port = gid_in(value).value_or(Gid{}).guid;
        else if (type == IFLA_BROADCAST) // the group ff12:401b:PKEY::ffff:ffff
            link.pkey.value = static_cast<uint16_t>(gid_in(value).value_or(Gid{}).prefix >> 16);
    });
    // A bond turns back into Ethernet when its last slave leaves.
    link.removed = message.nlmsg_type == RTM_DELLINK || header->ifi_type != ARPHRD_INFINIBAND;
    return link;
}

Body decode_address(const nlmsghdr& message)
{
    const auto header = netlink::family_header<ifaddrmsg>(message);
    if (!header)
        return {};
    // IFA_ADDRESS is the far end of a point-to-point link whenever IFA_LOCAL is present.
    std::optional<Address> address;
    netlink::for_each_attribute<ifaddrmsg>(message, [&](uint16_t type, ByteView value) {
        if (type == IFA_LOCAL || (type == IFA_ADDRESS && !address))
            address = ip_in(header->ifa_family, value);
    });
    if (!address)
        return {};
    const bool unusable = (header->ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) != 0;
    return LocalAddress{static_cast<int>(header->ifa_index), *address, header->ifa_prefixlen,
                        message.nlmsg_type == RTM_DELADDR || unusable};
}

Neighbour::State state_of(uint16_t kernel_state)
{
    if ((kernel_state & (NUD_REACHABLE | NUD_PERMANENT | NUD_NOARP)) != 0)
        return Neighbour::State::confirmed;
    if ((kernel_state & (NUD_STALE | NUD_DELAY | NUD_PROBE)) != 0)
        return Neighbour::State::unconfirmed;
    return Neighbour::State::unresolved;
}

Body decode_neighbour(const nlmsghdr& message)
{
    const auto header = netlink::family_header<ndmsg>(message);
    if (!header || (header->ndm_flags & NTF_PROXY) != 0)
        return {};
    std::optional<Address> address;
    Gid gid;
    uint32_t queue_pair = 0;
    uint32_t ticks = 0;
    netlink::for_each_attribute<ndmsg>(message, [&](uint16_t type, ByteView value) {
        if (type == NDA_DST) {
            address = ip_in(header->ndm_family, value);
        } else if (type == NDA_LLADDR) {
            gid = gid_in(value).value_or(Gid{});
            queue_pair = be32toh(read_wire<uint32_t>(value)) & 0xff'ffff;
        } else if (type == NDA_CACHEINFO) {
            ticks = read_wire<nda_cacheinfo>(value).ndm_confirmed;
        }
    });
    if (!address)
        return {};
    Neighbour neighbour{header->ndm_ifindex, *address, Neighbour::State::unresolved, gid,
                        queue_pair,          ticks};
    if (message.nlmsg_type == RTM_DELNEIGH)
        neighbour.state = Neighbour::State::removed;
    else if ((header->ndm_state & NUD_FAILED) != 0)
        neighbour.state = Neighbour::State::failed;
    else if (gid && !gid.is_multicast())
        neighbour.state = state_of(header->ndm_state);
    return neighbour;
}

// A rule's message has the same header as a route's, and FRA_DST is the same as RTA_DST.
Route decode_destinations(const nlmsghdr& message)
{
    const auto header = netlink::family_header<rtmsg>(message);
    if (!header)
        return {};
    // A default route has no RTA_DST.
    constexpr std::array<uint8_t, 16> zeros{};
    auto network =
        ip_in(header->rtm_family, ByteView(zeros).first(header->rtm_family == AF_INET ? 4 : 16));
    netlink::for_each_attribute<rtmsg>(message, [&](uint16_t type, ByteView value) {
        if (type == RTA_DST)
            network = ip_in(header->rtm_family, value);
    });
    if (!network || header->rtm_dst_len > network->bytes().size() * 8)
        return {};
    return {.prefix = Prefix{*network, header->rtm_dst_len}};
}

Body decode_rule(const nlmsghdr& message)
{
    const auto header = netlink::family_header<fib_rule_hdr>(message);
    return header && (header->flags & FIB_RULE_INVERT) != 0 ? Route{}
                                                            : decode_destinations(message);
}

Body decode_route(const nlmsghdr& message)
{
    Route route = decode_destinations(message);
    const auto header = netlink::family_header<rtmsg>(message);
    if (!header)
        return route;
    route.table = header->rtm_table;
    route.is_on_link = header->rtm_type == RTN_UNICAST;
    const bool has_source = route.is_on_link || header->rtm_type == RTN_LOCAL;
    netlink::for_each_attribute<rtmsg>(message, [&](uint16_t type, ByteView value) {
        if (type == RTA_TABLE)
            route.table = read_wire<uint32_t>(value);
        else if (type == RTA_OIF)
            route.interface = read_wire<int>(value);
        else if (type == RTA_PREFSRC && has_source)
            route.source = ip_in(header->rtm_family, value);
        else if (type == RTA_GATEWAY || type == RTA_VIA || type == RTA_MULTIPATH)
            route.is_on_link = false;
    });
    return route;
}

Body decode_body(const nlmsghdr& message)
{
    switch (message.nlmsg_type) {
    case RTM_NEWLINK:
    case RTM_DELLINK:
        return decode_link(message);
    case RTM_NEWADDR:
    case RTM_DELADDR:
        return decode_address(message);
    case RTM_NEWNEIGH:
    case RTM_DELNEIGH:
        return decode_neighbour(message);
    case RTM_NEWROUTE:
    case RTM_DELROUTE:
        return decode_route(message);
    case RTM_NEWRULE:
    case RTM_DELRULE:
        return decode_rule(message);
    case NLMSG_DONE:
    case NLMSG_ERROR: // both start with a negated errno
        return End{static_cast<int>(-read_wire<unsigned>(netlink::payload(message)))};
    default:
        return {};
    }
}

Bytes encode_get_route(int interface, const Address& destination, unsigned flags, uint32_t sequence)
{
    const std::string_view bytes = destination.bytes();
    const rtmsg header{.rtm_family = static_cast<uint8_t>(destination.family()),
                       .rtm_dst_len = static_cast<uint8_t>(bytes.size() * 8),
                       .rtm_flags = flags};
    return netlink::Builder(RTM_GETROUTE, NLM_F_REQUEST, sequence)
        .header(header)
        .attribute(RTA_DST, bytes.data(), bytes.size())
        .attribute(RTA_OIF, &interface, sizeof(interface))
        .bytes();
}

} // namespace

bool Prefix::overlaps(const Prefix& other) const
{
    if (network.type() != other.network.type())
        return false;
    const std::string_view ours = network.bytes();
    const std::string_view theirs = other.network.bytes();
    for (size_t bit = 0; bit < std::min(length, other.length); ++bit)
        if (((ours[bit / 8] ^ theirs[bit / 8]) & 0x80 >> bit % 8) != 0)
            return false;
    return true;
}

std::vector<Message> decode(ByteView datagram)
{
    std::vector<Message> messages;
    netlink::for_each_message(datagram, [&](const nlmsghdr& message) {
        messages.push_back({message.nlmsg_seq, (message.nlmsg_flags & NLM_F_DUMP_INTR) != 0,
                            decode_body(message)});
    });
    return messages;
}

Bytes encode_dump(Dump kind, uint32_t sequence)
{
    constexpr uint16_t flags = NLM_F_REQUEST | NLM_F_DUMP;
    if (kind == Dump::links)
        return netlink::Builder(RTM_GETLINK, flags, sequence).header(ifinfomsg{}).bytes();
    if (kind == Dump::addresses)
        return netlink::Builder(RTM_GETADDR, flags, sequence).header(ifaddrmsg{}).bytes();
    return netlink::Builder(RTM_GETNEIGH, flags, sequence).header(ndmsg{}).bytes();
}

// Without RTM_F_FIB_MATCH, IPv4 calls any destination on-link once an interface is named. Without
// RTM_F_LOOKUP_TABLE, it calls every table the main one.
Bytes encode_route_query(int interface, const Address& destination, uint32_t sequence)
{
    const unsigned real_table = destination.family() == AF_INET ? RTM_F_LOOKUP_TABLE : 0;
    return encode_get_route(interface, destination, RTM_F_FIB_MATCH | real_table, sequence);
}

Bytes encode_source_query(const Address& destination, uint32_t sequence)
{
    return encode_get_route(0, destination, 0, sequence);
}

Bytes encode_probe(int interface, const Address& neighbour, uint32_t sequence)
{
    const ndmsg header{.ndm_family = static_cast<uint8_t>(neighbour.family()),
                       .ndm_ifindex = interface,
                       .ndm_state = NUD_PROBE};
    return netlink::Builder(RTM_NEWNEIGH, NLM_F_REQUEST | NLM_F_REPLACE | NLM_F_ACK, sequence)
        .header(header)
        .attribute(NDA_DST, neighbour.bytes().data(), neighbour.bytes().size())
        .bytes();
}

} // namespace ibr::route

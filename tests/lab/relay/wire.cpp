// SPDX-License-Identifier: MIT
#include "wire.hpp"

#include <infiniband/umad_sa.h>

namespace lab {
namespace {

constexpr std::uint8_t report_response = UMAD_METHOD_REPORT | mad::response_bit;

bool is_sa(const Packet& packet)
{
    return (packet.header.dest_qpn == gsi_qpn || packet.header.source_qpn == gsi_qpn) &&
           packet.payload.size() >= mad::sa_header_size &&
           mad::management_class(packet.payload) == UMAD_CLASS_SUBN_ADM;
}

// Switches forward a group only to ports that the SA has admitted to it.
void note_membership(Port& port, View query, View reply)
{
    if (mad::attribute(reply) != UMAD_SA_ATTR_MCMEMBER_REC || mad::status(reply) != 0)
        return;
    const Gid mgid = load_gid(reply, mad::sa_header_size);
    if (mad::method(query) == UMAD_METHOD_SET)
        port.groups[mgid] = load<std::uint16_t>(reply, mad::sa_header_size + 36);
    else if (mad::method(query) == UMAD_SA_METHOD_DELETE)
        port.groups.erase(mgid);
}

} // namespace

void Wire::transmit(Port& from, Packet packet)
{
    if (from.state != IBV_PORT_ACTIVE)
        return;
    lab_datagram& header = packet.header;
    header.slid =
        static_cast<std::uint16_t>(from.lid | (header.path_bits & ((1u << from.lmc) - 1)));
    if (header.has_grh && load_gid(header.sgid) == Gid{})
        std::ranges::copy(from.gid(header.sgid_index), header.sgid);

    if (is_sa(packet) && !packet.oracle) {
        const auto method = mad::method(packet.payload);
        if (method == report_response)
            tap_.count(from, packet.payload);
        if (method != UMAD_METHOD_REPORT && !mad::is_response(packet.payload)) {
            tap_.count(from, packet.payload);
            tap_.pass(
                Leg::query, from, packet.payload, packet,
                [this, &from](Packet query) { route(from, std::move(query)); },
                [this, &from](Packet refusal) { deliver(from, std::move(refusal)); });
            return;
        }
    }
    route(from, std::move(packet));
}

void Wire::route(const Port& from, Packet packet)
{
    const lab_datagram& header = packet.header;
    const Gid dgid = load_gid(header.dgid);
    for (Port* port : ports_.in_use()) {
        if (header.dlid >= first_multicast_lid) {
            const auto group = port->groups.find(dgid);
            const bool member = group != port->groups.end() && group->second == header.dlid;
            if (header.has_grh && (member || port == &from))
                deliver_datagram(*port, packet);
        } else if (port->state == IBV_PORT_ACTIVE && port->owns(header.dlid)) {
            if (!header.has_grh || port->owns(dgid))
                arrive(*port, std::move(packet));
            return;
        }
    }
}

void Wire::arrive(Port& at, Packet packet)
{
    const auto onward = [this, &at](Packet passed) { deliver(at, std::move(passed)); };
    const auto method = is_sa(packet) ? mad::method(packet.payload) : 0;
    if (method == UMAD_METHOD_REPORT) {
        tap_.count(at, packet.payload);
        tap_.pass(Leg::report, at, packet.payload, packet, onward);
        return;
    }
    const bool is_reply = method & mad::response_bit && method != report_response;
    if (const Packet* request = is_reply ? find_request(at, packet.payload) : nullptr) {
        note_membership(at, request->payload, packet.payload);
        if (!request->oracle) {
            const Bytes query = request->payload; // delivery ends the request
            tap_.pass(Leg::reply, at, query, std::move(packet), onward);
            return;
        }
    }
    deliver(at, std::move(packet));
}

void Wire::deliver(Port& at, Packet packet) const
{
    if (at.state != IBV_PORT_ACTIVE)
        return;
    packet.header.path_bits = static_cast<std::uint8_t>(packet.header.dlid & ((1u << at.lmc) - 1));
    if (packet.header.dest_qpn == gsi_qpn)
        deliver_mad(at, std::move(packet));
    else
        deliver_datagram(at, packet);
}

} // namespace lab

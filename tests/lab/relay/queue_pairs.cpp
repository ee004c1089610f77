// SPDX-License-Identifier: MIT
#include "queue_pairs.hpp"

#include <cstring>

namespace lab {

QueuePairs::QueuePairs(Ports& ports, Wire& wire) : ports_(ports), wire_(wire)
{
    wire.deliver_datagram = [this](Port& port, const Packet& packet) { deliver(port, packet); };
}

std::uint32_t QueuePairs::open(const std::string& node, Connection& connection)
{
    Port& port = ports_.acquire(node);
    const std::uint32_t qpn = ++last_number_;
    by_number_.emplace(qpn, QueuePair{&port, &connection});
    connection.on_data = [this, qpn](View input) { return send(qpn, input); };
    connection.on_close = [this, qpn, &port] {
        by_number_.erase(qpn);
        ports_.release(port);
    };
    return qpn;
}

QueuePair& QueuePairs::at(std::uint32_t qpn)
{
    const auto found = by_number_.find(qpn);
    if (found == by_number_.end())
        fail(EINVAL, "no such queue pair");
    return found->second;
}

std::size_t QueuePairs::listeners(const Port& port) const
{
    std::size_t count = 0;
    for (const auto& [qpn, qp] : by_number_) {
        const auto& attached = qp.attachments;
        count += qp.port == &port &&
                 std::any_of(port.groups.begin(), port.groups.end(),
                             [&attached](const auto& group) { return attached.contains(group); });
    }
    return count;
}

std::size_t QueuePairs::send(std::uint32_t qpn, View input)
{
    Packet packet;
    if (input.size() < sizeof packet.header)
        return 0;
    std::memcpy(&packet.header, input.data(), sizeof packet.header);
    const std::size_t length = std::max<std::size_t>(packet.header.length, sizeof packet.header);
    if (input.size() < length)
        return 0;

    const QueuePair& qp = at(qpn);
    const View payload = input.first(length).subspan(sizeof packet.header);
    packet.payload.assign(payload.begin(), payload.end());
    packet.header.source_qpn = qpn;
    packet.header.pkey = qp.port->pkey(qp.pkey_index);
    if (payload.size() <= 128u << qp.port->mtu)
        wire_.transmit(*qp.port, std::move(packet));
    return length;
}

void QueuePairs::deliver(const Port& port, const Packet& packet)
{
    constexpr std::uint32_t multicast_qpn = 0xffffff;
    lab_datagram header = packet.header;
    // Nothing reassembles RMPP for a queue pair of one's own.
    const View payload =
        View(packet.payload)
            .first(header.source_qpn == gsi_qpn ? std::min(packet.payload.size(), mad::size)
                                                : packet.payload.size());
    header.length = static_cast<std::uint32_t>(sizeof header + payload.size());

    for (const auto& [qpn, qp] : by_number_) {
        if (qp.port != &port || !qp.receiving)
            continue;
        const bool addressed =
            header.dlid >= first_multicast_lid
                ? header.dest_qpn == multicast_qpn &&
                      qp.attachments.contains({load_gid(header.dgid), header.dlid})
                : header.dest_qpn == qpn;
        if (addressed && header.qkey == qp.qkey &&
            pkeys_match(header.pkey, port.pkey(qp.pkey_index)))
            qp.connection->write(bytes_of(header), payload);
    }
}

} // namespace lab

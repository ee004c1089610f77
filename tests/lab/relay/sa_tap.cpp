// SPDX-License-Identifier: MIT
#include "sa_tap.hpp"

#include <infiniband/umad_sa.h>

#include <utility>

namespace lab {
namespace {

bool asks_for_destination(const Fault& fault, View query)
{
    constexpr std::size_t dgid = mad::sa_header_size + 8, dlid = mad::sa_header_size + 40;
    return mad::attribute(query) == UMAD_SA_ATTR_PATH_REC &&
           (fault.dgids.contains(load_gid(query, dgid)) ||
            fault.dlids.contains(load<std::uint16_t>(query, dlid)));
}

Packet refusal(Packet packet, unsigned status)
{
    std::swap(packet.header.slid, packet.header.dlid);
    std::swap(packet.header.source_qpn, packet.header.dest_qpn);
    packet.header.has_grh = false;
    packet.header.pkey |= 0x8000;
    packet.payload.resize(mad::size);
    auto& method = packet.payload[mad::method_at];
    method = method == UMAD_METHOD_SET ? std::uint8_t{UMAD_METHOD_GET} : method;
    method |= mad::response_bit;
    store(packet.payload, mad::status_at, static_cast<std::uint16_t>(status));
    return packet;
}

// Returns how long it is until the MAD has been served.
std::chrono::microseconds join_queue(Fault& queue)
{
    const auto now = Loop::Clock::now();
    queue.free_at = std::max(queue.free_at, now) + std::chrono::microseconds(queue.amount);
    return queue.waits.emplace_back(
        std::chrono::ceil<std::chrono::microseconds>(queue.free_at - now));
}

} // namespace

void SaTap::count(const Port& port, View mad)
{
    ++traffic[&port].mads[{mad::method(mad), mad::attribute(mad)}];
}

void SaTap::query_began(const Port& port)
{
    Traffic& counts = traffic[&port];
    counts.most_outstanding = std::max(counts.most_outstanding, ++counts.outstanding);
}

void SaTap::reset_counts()
{
    for (auto& [port, counts] : traffic) {
        counts.mads.clear();
        counts.most_outstanding = counts.outstanding;
    }
}

void SaTap::release_queries()
{
    const auto held = std::exchange(held_, std::nullopt);
    for (const auto& resume : held.value())
        resume();
}

bool SaTap::strikes(const Fault& fault, Leg leg, const Port& port, View query)
{
    return fault.leg == leg && (!fault.port || fault.port == &port) &&
           (!fault.limit || fault.hits < *fault.limit) &&
           (!fault.method || fault.method == mad::method(query)) &&
           (!fault.attribute || fault.attribute == mad::attribute(query)) &&
           ((fault.dgids.empty() && fault.dlids.empty()) || asks_for_destination(fault, query)) &&
           std::bernoulli_distribution(fault.probability)(random_);
}

void SaTap::pass(Leg leg, const Port& port, View query, Packet packet, const Sink& onward,
                 const Sink& back)
{
    if (held_ && leg == Leg::query) {
        held_->emplace_back(
            [=, this, &port] { pass(leg, port, packet.payload, packet, onward, back); });
        return;
    }
    Loop::Clock::duration delay{0};
    unsigned copies = 1;
    const Sink* sink = &onward;
    for (auto& [id, fault] : faults) {
        if (!strikes(fault, leg, port, query))
            continue;
        ++fault.hits;
        switch (fault.action) {
        case Fault::Action::drop:
            return;
        case Fault::Action::delay:
            delay += std::chrono::milliseconds(fault.amount);
            break;
        case Fault::Action::queue:
            delay += join_queue(fault);
            break;
        case Fault::Action::duplicate:
            copies += fault.amount;
            break;
        case Fault::Action::refuse:
            if (back && sink != &back) {
                packet = refusal(std::move(packet), fault.amount);
                sink = &back;
            }
            break;
        case Fault::Action::truncate:
            packet.payload.resize(
                std::min(packet.payload.size(), mad::sa_header_size + fault.amount));
            break;
        }
    }
    for (; copies > 0; --copies) {
        if (delay.count() > 0)
            loop_.after(delay, [deliver = *sink, packet] { deliver(packet); });
        else
            (*sink)(packet);
    }
}

} // namespace lab

// SPDX-License-Identifier: MIT
// Makes the key and the answer for a slot, and indexes the slot by what the answer depends on.
#include "shared_answers.hpp"

namespace ibr {
namespace {

uint32_t tag_from(uint64_t value)
{
    constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    return std::max(static_cast<uint32_t>(value * golden_ratio >> 32), SlotIndex::no_tag + 1);
}

uint32_t tag_of(const RemotePort& port)
{
    return tag_from(raw(port.guid) ^ static_cast<uint64_t>(port.from) << 40);
}

uint32_t tag_of(const Address& address)
{
    return tag_from(std::hash<std::string_view>{}(address.bytes()));
}

uint32_t tag_of(const std::optional<Address>& address)
{
    return address ? tag_of(*address) : SlotIndex::no_tag;
}

uint16_t port_tag(PortId port)
{
    return static_cast<uint16_t>(port);
}

table::End end_of(const std::optional<Address>& address)
{
    return address ? table::End{address->type(), address->bytes().data()} : table::End{};
}

// False if the request is too long for a key.
bool make_key(const acm::Resolve& question, Caller caller, const Outcome& outcome, table::Key& key)
{
    using table::Audience;
    const table::End source = end_of(question.source);
    const table::End destination = end_of(question.destination);
    const ibv_path_record* hint = question.hint ? &question.hint->path : nullptr;
    const bool is_exact = outcome.omission == Cause::none;
    if (!stands_in_for_kernel(caller))
        return key.assign(source, destination, hint, is_exact ? Audience::everyone : Audience::acm);
    return is_exact ? key.assign_any_service(source, destination, hint)
                    : key.assign(source, destination, hint, Audience::rdma_cm);
}

} // namespace

void SharedAnswers::publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                            uint32_t path_notes, Time expiry)
{
    table::Key key; // make_key() fills it
    if (!make_key(question, caller, outcome, key))
        return;
    const PortId port = outcome.endpoint.value().port;
    table::Answer answer{.path = outcome.path.to_wire(),
                         .path_flags = outcome.path.usage_flags() | path_notes,
                         .local_port = port_tag(port)};
    // A slot has no room for a chosen source that is a name, and no client needs that.
    if (const auto& source = outcome.chosen_source; source && !source->is_name()) {
        answer.source_type = source->type();
        std::copy(source->bytes().begin(), source->bytes().end(), answer.source);
    }

    // Most answers are there already, and indexed. But the same path may now come by another of the
    // name's IP addresses.
    const auto slot = writer_.put(key, answer, table_time(expiry));
    if (slot && (slot->has_changed || outcome.ip_of_name)) {
        by_remote_port_.set(slot->number, tag_of(RemotePort{port, outcome.path.dgid.guid}));
        by_destination_.set(slot->number, tag_of(question.destination));
        by_ip_of_name_.set(slot->number, tag_of(outcome.ip_of_name));
    }
}

void SharedAnswers::invalidate(const Invalidations& invalidations)
{
    if (invalidations.everything) {
        writer_.clear();
        for (SlotIndex* index : {&by_remote_port_, &by_destination_, &by_ip_of_name_})
            index->clear();
        return;
    }
    const auto drop = [this](uint32_t slot) { writer_.drop(slot); };
    for (const RemotePort& port : invalidations.remote_ports)
        by_remote_port_.for_each(tag_of(port), drop);
    for (const Address& address : invalidations.addresses) {
        by_destination_.for_each(tag_of(address), drop);
        by_ip_of_name_.for_each(tag_of(address), drop);
    }
    if (!invalidations.local_ports.empty())
        drop_local_ports(invalidations.local_ports);
}

// A local port has a large share of the slots, so an index would not be faster than this pass.
void SharedAnswers::drop_local_ports(const std::set<PortId>& ports)
{
    for (uint32_t slot = 0; slot < writer_.slots_used(); ++slot) {
        const uint16_t tag = writer_.answer_in(slot).local_port;
        if (std::ranges::any_of(ports, [&](PortId port) { return port_tag(port) == tag; }))
            writer_.drop(slot);
    }
}

} // namespace ibr

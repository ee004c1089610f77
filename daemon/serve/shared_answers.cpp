// SPDX-License-Identifier: MIT
// Makes the key and the answer for a slot, and indexes the slot by what the answer depends on.
#include "shared_answers.hpp"

namespace ibr {
namespace {

using Seconds = std::chrono::duration<float>;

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

table::End end_of(const std::optional<Address>& address)
{
    return address ? table::End{address->type(), address->bytes().data()} : table::End{};
}

// An answer is exact if nothing that librdmacm leaves out could change it. Returns false if the
// request is too long for a key.
bool make_key(const acm::Resolve& question, Caller caller, bool is_exact, table::Key& key)
{
    using table::Audience;
    const table::End source = end_of(question.source);
    const table::End destination = end_of(question.destination);
    const ibv_path_record* hint = question.hint ? &question.hint->path : nullptr;
    if (!stands_in_for_kernel(caller))
        return key.assign(source, destination, hint, is_exact ? Audience::everyone : Audience::acm);
    return is_exact ? key.assign_any_service(source, destination, hint)
                    : key.assign(source, destination, hint, Audience::rdma_cm);
}

} // namespace

void SharedAnswers::publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                            uint32_t path_notes, Time now, Time expiry)
{
    table::Key key; // make_key() fills it
    if (!make_key(question, caller, outcome.omission == Cause::none, key))
        return;
    const EndpointId endpoint = outcome.endpoint.value();
    table::Answer answer{.path = outcome.path.to_wire(),
                         .path_flags = outcome.path.usage_flags() | path_notes,
                         .endpoint = number_of(endpoint)};
    // A slot has no room for a chosen source that is a name, and no client needs that.
    if (const auto& source = outcome.chosen_source; source && !source->is_name()) {
        answer.source_type = source->type();
        std::copy(source->bytes().begin(), source->bytes().end(), answer.source);
    }

    const auto slot = writer_.put(key, answer, table_time(expiry));
    if (!slot)
        return;
    by_remote_port_.set(*slot, tag_of(RemotePort{endpoint.port, outcome.path.dgid.guid}));
    by_destination_.set(*slot, tag_of(question.destination));
    by_ip_of_name_.set(*slot, tag_of(outcome.ip_of_name));
    age_at_expiry_.reserve(table::slot_count);
    age_at_expiry_.resize(writer_.slots_used());
    age_at_expiry_[*slot] = Seconds(outcome.age + (expiry - now)).count();
}

// A change to the endpoints invalidates everything, so this list is never longer than the core's.
uint16_t SharedAnswers::number_of(EndpointId endpoint)
{
    auto known = std::ranges::find(endpoints_, endpoint);
    if (known == endpoints_.end())
        known = endpoints_.insert(known, endpoint);
    return static_cast<uint16_t>(known - endpoints_.begin());
}

bool SharedAnswers::find(const acm::Resolve& question, Caller caller, Time now,
                         Outcome& outcome) const
{
    table::Key key; // make_key() fills it
    const auto slot = make_key(question, caller, true, key) ? writer_.find(key) : std::nullopt;
    if (!slot || writer_.expiry_of(*slot) <= table_time(now))
        return false;
    const table::Answer answer = writer_.answer_in(*slot);
    if (answer.source_type == acm::RecordType::ipv4)
        outcome.chosen_source = Address::ipv4(answer.source);
    else if (answer.source_type == acm::RecordType::ipv6)
        outcome.chosen_source = Address::ipv6(answer.source);
    else if (question.destination && !question.source)
        return false; // the core may have chosen a name as the source

    outcome.path = Path::from_wire(answer.path);
    outcome.endpoint = endpoints_[answer.endpoint];
    const Duration left(writer_.expiry_of(*slot) - table_time(now));
    outcome.age = std::max(
        std::chrono::duration_cast<Duration>(Seconds(age_at_expiry_[*slot])) - left, Duration{});
    return true;
}

void SharedAnswers::invalidate(const Invalidations& invalidations)
{
    if (invalidations.everything) {
        writer_.clear();
        for (SlotIndex* index : {&by_remote_port_, &by_destination_, &by_ip_of_name_})
            index->clear();
        endpoints_.clear();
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
        if (ports.contains(endpoints_.at(writer_.answer_in(slot).endpoint).port))
            writer_.drop(slot);
    }
}

} // namespace ibr

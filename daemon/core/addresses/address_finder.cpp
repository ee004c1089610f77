// SPDX-License-Identifier: MIT
// Looks for an address in each source in turn, and runs the lookups of neighbours and peers.
#include "addresses/address_finder.hpp"

namespace ibr {
namespace {

using namespace std::chrono_literals;

// A lookup asks three times, a quarter of server.timeout apart. So it fails, and the failure is
// cached, before the request's deadline.
constexpr unsigned rounds = 3;

// A neighbour in use is confirmed as often as the kernel would do it (base_reachable_time).
constexpr Duration neighbour_recheck = 30s;

// The last quarter of limits::address_lookups is kept for owners that run fewer lookups than this.
constexpr size_t reserve_threshold = 4;

} // namespace

bool AddressFinder::set_hosts(std::vector<Host> hosts)
{
    if (hosts == hosts_)
        return false;
    hosts_ = std::move(hosts);
    for (const auto& [key, lookup] : cache_.lookups())
        context_.wake(lookup.waiters);
    return true;
}

const Host* AddressFinder::host(const Address& address, Pkey pkey) const
{
    const Host* best = nullptr;
    auto entry = std::partition_point(hosts_.begin(), hosts_.end(),
                                      [&](const Host& host) { return host.address < address; });
    for (; entry != hosts_.end() && entry->address == address; ++entry) {
        if (entry->pkey.partition() == pkey.partition())
            return &*entry;
        if (!best && (!entry->pkey || !pkey))
            best = &*entry;
    }
    return best;
}

int AddressFinder::link_to(const Endpoint& endpoint, const Address& address)
{
    if (address.is_name() || !context_.policy.addresses.neighbours)
        return 0;
    for (const int interface : endpoint.interfaces)
        if (routes_.is_on_link(interface, address))
            return interface;
    return 0;
}

bool AddressFinder::is_peer_name(const AddressKey& key)
{
    const AddressCache::Entry* entry = cache_.find(key);
    return entry && entry->origin == Origin::peer && context_.now < entry->refresh_at;
}

std::optional<StageResult<Gid>> AddressFinder::listed(const Endpoint& endpoint,
                                                      const Address& address) const
{
    if (const auto owners = endpoints_.owners(address); !owners.empty()) {
        const auto here = std::find_if(owners.begin(), owners.end(), [&](const OwnAddress& own) {
            return own.endpoint == endpoint.id;
        });
        return {
            {.value = (here == owners.end() ? owners.front() : *here).gid, .origin = Origin::own}};
    }
    if (const Host* entry = host(address, endpoint.pkey))
        return {{.value = entry->gid, .origin = Origin::hosts_file}};
    return std::nullopt;
}

std::optional<Gid> AddressFinder::known(const Endpoint& endpoint, const Address& address) const
{
    if (const auto found = listed(endpoint, address))
        return found->value;
    const auto entry = cache_.answers().find({endpoint.id, address});
    return entry == cache_.answers().end() ? std::nullopt : std::optional{entry->second.value};
}

StageResult<Gid> AddressFinder::find(const Endpoint& endpoint, const Address& address,
                                     const LookupOptions& options)
{
    if (const auto found = listed(endpoint, address))
        return *found;

    const AddressKey key{endpoint.id, address};
    AddressCache::Entry* entry = cache_.find(key);
    const Cause failure = cache_.failure(key, options, context_.now);
    if (entry && entry->satisfies(options, context_.now, context_.policy.addresses.max_age)) {
        // Nothing with more authority knows the address, or the request would not have come here.
        if (entry->origin == Origin::overheard)
            entry->origin = Origin::peer;
        const StageResult<Gid> found = entry->result(context_.policy.addresses.max_age);
        if (context_.now >= found.good_until && failure == Cause::none &&
            queue_.size() < limits::refreshes)
            start(endpoint, address, options.owner);
        return found;
    }
    if (failure != Cause::none)
        return {.cause = failure};

    AddressCache::Lookup* lookup = start(endpoint, address, options.owner);
    if (!lookup)
        return {.cause = Cause::unknown_address};
    lookup->waiters.insert(options.waiter);
    return {.cause = Cause::pending, .merged = lookup->waiters.size() > 1};
}

AddressCache::Lookup* AddressFinder::start(const Endpoint& endpoint, const Address& address,
                                           Owner owner)
{
    const AddressKey key{endpoint.id, address};
    if (AddressCache::Lookup* lookup = cache_.lookup(key))
        return lookup;
    const int interface = link_to(endpoint, address);
    const bool has_multicast = context_.policy.multicast.enabled && !endpoint.addresses.empty() &&
                               ports_.at(endpoint.id.port).info().has_verbs;
    if (interface == 0 && !has_multicast)
        return nullptr;
    AddressCache::Lookup& lookup = cache_.open(key).first;
    lookup.work = {.position = queue_.push(owner, key), .owner = owner, .interface = interface};
    return &lookup;
}

void AddressFinder::leave(const AddressKey& key, RequestId waiter)
{
    // A lookup that has begun runs on, so that its result is there for the next request.
    if (const AddressCache::Lookup* unwanted = cache_.leave(key, waiter);
        unwanted && unwanted->work.position)
        finish(key);
}

void AddressFinder::step()
{
    while (next_deadline() <= context_.now) {
        const AddressKey key = running_.at(rounds_.begin()->second);
        rounds_.erase(rounds_.begin());
        run_round(key, cache_.lookup(key)->work);
    }
    while (!queue_.empty() && running_.size() < limits::address_lookups) {
        const auto next = queue_.pop_if([&](Owner owner) { return may_begin(owner); });
        if (!next)
            break;
        const AddressKey& key = *next;
        AddressWork& work = cache_.lookup(key)->work;
        running_for_.insert(work.owner);
        work.position.reset();
        do
            work.tid = context_.random();
        while (!running_.emplace(work.tid, key).second);
        context_.stats.count(key.endpoint, acm::Counter::address_query);
        run_round(key, work);
    }
}

// The lookup of an unknown address runs for seconds. One owner's flood of them must not keep the
// other owners waiting.
bool AddressFinder::may_begin(Owner owner) const
{
    return running_.size() < limits::address_lookups / 4 * 3 ||
           running_for_.count(owner) < reserve_threshold;
}

// Two limited members cannot hear each other's multicasts. So a limited member also asks for a name
// in a partition where this port is a full member and has the same name.
const Endpoint* AddressFinder::also_asked_from(const AddressKey& key) const
{
    const Endpoint* limited = endpoints_.find(key.endpoint);
    if (!limited || limited->pkey.is_full_member() || !key.address.is_name())
        return nullptr;
    const auto is_its_name = [&](const Address& own) {
        return own.is_name() && std::ranges::count(limited->addresses, own) > 0;
    };
    return endpoints_.choose(0, [&](const Endpoint& other) {
        return other.id.port == limited->id.port && other.pkey.is_full_member() &&
               std::ranges::any_of(other.addresses, is_its_name);
    });
}

void AddressFinder::run_round(const AddressKey& key, AddressWork& work)
{
    const Endpoint* endpoint = endpoints_.find(key.endpoint);
    if (!endpoint || work.round == rounds) {
        fail(key);
        return;
    }
    if (work.interface != 0)
        context_.out.solicitations.push_back({work.interface, key.address});
    // A multicast wakes every node of the partition, so the first round asks only the neighbour
    // table.
    if (work.interface == 0 || work.round > 0)
        ask_peers(*endpoint, key.address, work.tid);
    if (const Endpoint* full = also_asked_from(key))
        ask_peers(*full, key.address, work.tid);
    ++work.round;
    work.due = context_.now + context_.jitter(context_.policy.request_timeout / 4, 0.8, 1);
    rounds_.emplace(work.due, work.tid);
}

void AddressFinder::ask_peers(const Endpoint& endpoint, const Address& address, uint64_t tid)
{
    peer::Message question{.tid = tid, .wanted = address};
    for (const Path& group : ports_.at(endpoint.id.port).session().groups(endpoint.pkey))
        question.groups.push_back(group.dgid);
    if (question.groups.empty())
        return;
    // The peers that overhear the question will look us up by the same kind of address.
    for (const Address& own : endpoint.addresses)
        if (!question.sender ||
            (own.type() == address.type() && question.sender->type() != own.type()))
            question.sender = own;
    context_.out.peer_sends.push_back({.endpoint = endpoint.id, .message = std::move(question)});
}

void AddressFinder::on_neighbour(const AddressKey& key, std::optional<Gid> gid, Time confirmed)
{
    if (!context_.policy.addresses.neighbours)
        return;
    const AddressCache::Entry* old = cache_.find(key);
    if (old && (gid ? old->value != *gid : old->origin == Origin::neighbour))
        cache_.erase(key);
    if (!gid || confirmed <= context_.now - context_.policy.addresses.max_age)
        return;
    remember(key, *gid, Origin::neighbour, confirmed);
    // An old confirmation answers the requests that wait, but the lookup runs on to get a new one.
    if (context_.now < cache_.find(key)->refresh_at)
        finish(key);
    else if (const AddressCache::Lookup* lookup = cache_.lookup(key))
        context_.wake(lookup->waiters);
}

bool AddressFinder::on_peer_answer(EndpointId endpoint, uint64_t tid, const Gid& gid)
{
    const auto question = running_.find(tid);
    if (question == running_.end())
        return false;
    const AddressKey key = question->second;
    if (const Endpoint* full = also_asked_from(key);
        endpoint != key.endpoint && (!full || endpoint != full->id))
        return false;
    const AddressCache::Entry* old = cache_.find(key);
    // The kernel will confirm or drop its entry within seconds.
    if (old && old->origin == Origin::neighbour)
        return false;
    remember(key, gid, Origin::peer, context_.now);
    finish(key);
    return true;
}

void AddressFinder::on_overheard(const Endpoint& endpoint, const Address& address, const Gid& gid)
{
    const AddressKey key{endpoint.id, address};
    if (const auto old = cache_.answers().find(key); old != cache_.answers().end()) {
        // A claim that we did not ask for replaces nothing, but it is a reason to ask again.
        if (old->second.origin != Origin::neighbour && old->second.value != gid)
            cache_.erase(key);
        return;
    }
    // Overheard addresses fill half the cache at most, so they evict none that a client asked for.
    if (cache_.answers().size() >= limits::addresses / 2 || listed(endpoint, address) ||
        link_to(endpoint, address) != 0)
        return;
    remember(key, gid, Origin::overheard, context_.now);
    finish(key);
}

void AddressFinder::restore(const AddressKey& key, const Gid& gid, Time learned)
{
    if (context_.policy.multicast.enabled && learned <= context_.now &&
        learned > context_.now - context_.policy.addresses.max_age && !cache_.find(key))
        remember(key, gid, Origin::peer, learned);
}

void AddressFinder::remember(const AddressKey& key, const Gid& gid, Origin origin, Time learned)
{
    Duration lifetime = context_.policy.addresses.max_age;
    if (origin == Origin::neighbour)
        lifetime = std::min(lifetime, neighbour_recheck);
    cache_.store(key, {gid, learned, context_.refresh_point(learned, lifetime), origin},
                 limits::addresses);
}

void AddressFinder::fail(const AddressKey& key)
{
    // Whoever had the address no longer answers for it.
    cache_.erase(key);
    cache_.fail(key, {Cause::unknown_address, context_.now,
                      context_.now + context_.policy.addresses.failure_age});
    finish(key);
}

void AddressFinder::finish(const AddressKey& key)
{
    const auto lookup = cache_.close(key);
    if (!lookup)
        return;
    if (lookup->work.position) {
        queue_.remove(*lookup->work.position);
    } else {
        rounds_.erase({lookup->work.due, lookup->work.tid});
        running_.erase(lookup->work.tid);
        running_for_.erase(running_for_.find(lookup->work.owner));
    }
    context_.wake(lookup->waiters);
}

} // namespace ibr

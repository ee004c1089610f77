// SPDX-License-Identifier: MIT
// Caches route lookups, and decides what a changed route invalidates.
#include "addresses/route_cache.hpp"

namespace ibr {
namespace {

// Asking the kernel again takes a few microseconds, so a full cache simply starts over.
constexpr size_t max_blocks = 1'024;
constexpr size_t max_routes = UINT8_MAX;

// Each is looked up again whenever a link changes.
constexpr size_t max_routes_in_use = 128;

// Whether the change can have replaced or removed the route in use for some destination. In one
// table the longest prefix wins. Between tables the rules decide, which we do not follow.
bool can_displace(const route::Route& changed, const route::Route& in_use)
{
    if (!changed.prefix || !in_use.prefix)
        return true;
    const bool is_same_table = changed.table == in_use.table && changed.table != route::any_table;
    return changed.prefix->overlaps(*in_use.prefix) &&
           (!is_same_table || changed.prefix->length >= in_use.prefix->length);
}

} // namespace

const route::Route& RouteCache::look_up(int interface, const Address& destination)
{
    const std::string_view bytes = destination.bytes();
    const auto last_byte = static_cast<uint8_t>(bytes.back());
    BlockKey key{.type = destination.type(), .interface = interface};
    std::memcpy(key.address.data(), bytes.data(), bytes.size() - 1);
    if (const auto block = blocks_.find(key); block != blocks_.end())
        if (const uint8_t number = block->second[last_byte]; number != 0)
            return routes_[number - 1];

    if (blocks_.size() == max_blocks || routes_.size() == max_routes)
        forget_lookups();
    const route::Route found = table_.look_up(interface, destination);
    auto known = std::ranges::find(routes_, found);
    if (known == routes_.end())
        known = routes_.insert(known, found);
    blocks_[key][last_byte] = static_cast<uint8_t>(known - routes_.begin() + 1);

    const bool is_of_use = interface == 0 ? leads_to_endpoint(found) : found.is_on_link;
    if (is_of_use && std::ranges::count(in_use_, found, &RouteInUse::route) == 0) {
        if (in_use_.size() < max_routes_in_use)
            in_use_.push_back({found, interface, destination});
        else
            has_too_many_in_use_ = true;
    }
    return *known;
}

const std::optional<Address>& RouteCache::source_for(const Address& destination)
{
    // Every interface has a route to a link-local address, and the kernel would name the first.
    static const std::optional<Address> none;
    return destination.is_link_local() ? none : look_up(0, destination).source;
}

bool RouteCache::leaves_from(const Endpoint& endpoint, const Address& destination)
{
    const std::optional<Address>& source = source_for(destination);
    return source &&
           std::ranges::count(endpoints_.owners(*source), endpoint.id, &OwnAddress::endpoint) > 0;
}

bool RouteCache::is_on_link(int interface, const Address& destination)
{
    return look_up(interface, destination).is_on_link;
}

bool RouteCache::leads_to_endpoint(const route::Route& route) const
{
    return endpoints_.of_interface(route.interface) ||
           (route.source && !endpoints_.owners(*route.source).empty());
}

void RouteCache::forget_lookups()
{
    blocks_.clear();
    routes_.clear();
}

void RouteCache::on_route_changed(const route::Route& changed, Invalidations& out)
{
    // Even an unrelated change can uncover a route over IPoIB, for a lookup that has failed so far.
    forget_lookups();
    const auto is_displaced = [&](const route::Route& in_use) {
        // Every interface brings a link-local route, which matters only to lookups through it.
        if (changed.prefix && changed.prefix->is_link_local() && changed.interface != 0)
            return changed.interface == in_use.interface;
        return can_displace(changed, in_use);
    };
    if (!has_too_many_in_use_ && !leads_to_endpoint(changed) &&
        std::ranges::none_of(in_use_, is_displaced, &RouteInUse::route))
        return;
    // The route to one of our own addresses goes with that address, which may have been a source.
    // And a route in use cannot be checked by a destination that has a route of its own.
    if (changed.prefix && changed.prefix->is_one_address() &&
        endpoints_.owners(changed.prefix->network).empty() &&
        std::ranges::count(in_use_, changed.prefix->network, &RouteInUse::destination) == 0)
        out.add(changed.prefix->network);
    else
        invalidate_everything(out);
}

void RouteCache::on_interfaces_changed(const std::set<int>& interfaces, Invalidations& out)
{
    forget_lookups();
    const auto is_ipoib = [&](int interface) {
        return endpoints_.of_interface(interface) != nullptr;
    };
    const auto may_have_changed = [&](const RouteInUse& in_use) {
        // A route with several next hops names no interface.
        return in_use.route.interface == 0 || interfaces.contains(in_use.route.interface) ||
               table_.look_up(in_use.interface, in_use.destination) != in_use.route;
    };
    if (has_too_many_in_use_ || std::ranges::any_of(interfaces, is_ipoib) ||
        std::ranges::any_of(in_use_, may_have_changed))
        invalidate_everything(out);
}

void RouteCache::invalidate_everything(Invalidations& out)
{
    forget_lookups();
    in_use_.clear();
    has_too_many_in_use_ = false;
    out.everything = true;
}

} // namespace ibr

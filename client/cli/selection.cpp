// SPDX-License-Identifier: MIT
// Divides destinations among requests, and tries the addresses of names that the daemon lacks.
#include "selection.hpp"

#include "control_client.hpp"
#include "destinations.hpp"
#include "hostlist.hpp"
#include "name_lookup.hpp"
#include "terminal.hpp"

#include <algorithm>
#include <set>

namespace ibr::cli {
namespace {

using control::End;

class Selector {
public:
    explicit Selector(const SendSelection& send) : send_(send) {}

    // Passes over those that have been sent already, which a second flush would not match.
    void send(const std::vector<End>& destinations)
    {
        std::vector<End> unsent;
        for (const End& destination : destinations)
            if (sent_.insert(destination).second)
                unsent.push_back(destination);
        for (const std::vector<End>& batch : divide_among_requests(unsent))
            send_batch(batch);
    }

    // The daemon knows a name's addresses only if it has been asked for that name. A path that
    // the kernel or a client asked for by IP address must be found all the same.
    void send_addresses_of_unknown_names(std::chrono::milliseconds timeout)
    {
        std::vector<Address> names;
        for (const End& destination : unknown_)
            if (control::is_name(destination))
                names.push_back(std::get<Address>(destination));
        if (!uses_system_resolver_ || names.empty())
            return;
        const AddressesByName found = look_up_names(std::move(names), timeout);
        std::vector<End> all;
        for (const auto& [name, addresses] : found)
            all.insert(all.end(), addresses.begin(), addresses.end());
        send(all);
        for (const auto& [name, addresses] : found) {
            for (const Address& address : addresses) {
                if (!unmatched_.contains(address))
                    unmatched_.erase(name);
                if (!unknown_.contains(address))
                    unknown_.erase(name);
            }
        }
    }

    // Each destination is reported once, as the user wrote it.
    Unmatched take_unmatched(const std::deque<std::string>& destinations)
    {
        const auto add = [](auto& list, const std::string& text) {
            (list ? *list : list.emplace()).push_back(printable(text));
        };
        Unmatched result;
        for (const std::string& text : destinations) {
            const End destination = control::parse_end(text).value();
            if (unmatched_.erase(destination) > 0)
                add(result.unmatched, text);
            if (unknown_.erase(destination) > 0)
                add(result.unknown, text);
        }
        return result;
    }

private:
    // The daemon of release 0.1.0 knows only `destination`, and does not say what it missed.
    void send_batch(const std::vector<End>& batch)
    {
        const auto [any, misses] = batch.size() == 1 ? send_(batch.front(), {}) : send_list(batch);
        const std::vector<End> none;
        for (const End& destination : misses.unmatched.value_or(any ? none : batch))
            unmatched_.insert(destination);
        for (const End& destination : misses.unknown.value_or(none))
            unknown_.insert(destination);
        uses_system_resolver_ = misses.system_resolver.value_or(false);
    }

    Matches send_list(const std::vector<End>& batch)
    try {
        return send_({}, control::Destinations{batch});
    } catch (const Failure& failure) {
        if (!is_unknown_field(failure))
            throw;
        throw Failure(Exit::unreachable, failure.code(),
                      "the running daemon is too old for a list; restart it, or give one "
                      "destination at a time");
    }

    const SendSelection& send_;
    std::set<End> sent_;
    std::set<End> unmatched_;
    std::set<End> unknown_;
    bool uses_system_resolver_ = false;
};

} // namespace

Unmatched select_destinations(const Options& options, const SendSelection& send)
{
    if (options.destinations.empty()) {
        send({}, {});
        return {};
    }
    const std::deque<std::string> texts = destinations_of(options);
    std::vector<End> destinations;
    destinations.reserve(texts.size());
    for (const std::string& text : texts)
        destinations.push_back(control::parse_end(text).value());

    Selector selector(send);
    selector.send(destinations);
    selector.send_addresses_of_unknown_names(options.timeout);
    return selector.take_unmatched(texts);
}

void complain_of(const Unmatched& destinations)
{
    const auto unknown = destinations.unknown.value_or(std::vector<std::string>());
    auto uncached = destinations.unmatched.value_or(std::vector<std::string>());
    const std::set<std::string> is_unknown(unknown.begin(), unknown.end());
    std::erase_if(uncached, [&](const std::string& text) { return is_unknown.contains(text); });
    if (!uncached.empty())
        complain(fmt::format("nothing that is cached matches {}", fold(uncached)));
    if (!unknown.empty())
        complain(fmt::format("nothing matches {}: the daemon knows no GID for {}", fold(unknown),
                             unknown.size() == 1 ? "it" : "them"));
}

} // namespace ibr::cli

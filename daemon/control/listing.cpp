// SPDX-License-Identifier: MIT
// The `cache` command: it lists cached paths and addresses, a few in each turn.
#include "describe.hpp"
#include "handlers.hpp"
#include "misses.hpp"

#include <algorithm>

namespace ibr::control {
namespace {

// One turn passes over at most 2,048 entries. Listing an entry counts as passing over 128.
constexpr int effort_per_turn = 2'048;
constexpr int effort_per_line = 128;

// The cursors are keys, so the cache may change between turns: an entry that stays throughout is
// listed exactly once.
class Listing : public Task {
public:
    Listing(const Resolver& resolver, CacheCommand command, ReplyTo<CacheCommand> reply)
        : resolver_(resolver), command_(std::move(command)),
          destinations_(destinations_in(command_)), reply_(reply)
    {
    }

    Time step() override
    {
        if (keys_.size() < destinations_.size()) {
            find_some_keys();
            return at_once;
        }
        effort_ = effort_per_turn;
        if ((command_.paths.value_or(true) && !list_paths()) ||
            (command_.addresses.value_or(true) && !list_addresses()))
            return at_once;
        reply_.finish(destinations_.empty() ? Misses{} : misses());
        return after_next_event;
    }

private:
    // What an entry must have to belong to a destination.
    using Key = std::variant<Guid, Lid>;

    void find_some_keys()
    {
        const size_t end = std::min(keys_.size() + destinations_per_turn, destinations_.size());
        while (keys_.size() < end) {
            const End& destination = destinations_[keys_.size()];
            std::set<Key>& keys = keys_.emplace_back();
            if (const auto* lid = std::get_if<Lid>(&destination))
                keys.insert(*lid);
            else
                for (const auto& [id, port] : resolver_.ports())
                    for (const Guid guid : resolver_.ports_named(port, destination))
                        keys.insert(guid);
            wanted_.insert(keys.begin(), keys.end());
        }
    }

    // Returns whether to list the entry, and notes the destinations that it matches.
    bool select(uint16_t partition, const Gid& gid, Lid lid)
    {
        if (command_.pkey && command_.pkey->pkey.partition() != partition)
            return false;
        bool is_wanted = destinations_.empty();
        for (const Key key : {Key(gid.guid), Key(lid)}) {
            if (wanted_.contains(key)) {
                matched_.insert(key);
                is_wanted = true;
            }
        }
        return is_wanted;
    }

    [[nodiscard]] Misses misses() const
    {
        Misses misses = no_misses(resolver_);
        for (size_t i = 0; i < destinations_.size(); ++i)
            if (std::ranges::none_of(keys_[i], [&](Key key) { return matched_.contains(key); }))
                add_miss(misses, destinations_[i], !keys_[i].empty());
        return misses;
    }

    // These three return whether they have reached the end.
    template <typename Map, typename List>
    bool resume(const Map& map, std::optional<typename Map::key_type>& cursor, List list)
    {
        for (auto entry = cursor ? map.upper_bound(*cursor) : map.begin(); entry != map.end();
             ++entry) {
            if (--effort_ < 0)
                return false;
            cursor = entry->first;
            list(entry->first, entry->second);
        }
        return true;
    }

    bool list_paths()
    {
        for (const auto& [id, port] : resolver_.ports()) {
            if (!covers(command_.ports, port.info().name()))
                continue;
            const auto list = [&, &port = port](const PathQuery& query, const auto& entry) {
                if (select(entry.value.pkey.partition(), entry.value.dgid, entry.value.dlid))
                    add(PathItem{{describe(port, entry, resolver_.policy().paths.max_age)},
                                 query_fields(query),
                                 path_fields(entry.value)});
            };
            if (!resume(port.paths().cache().answers(), last_path_[id], list))
                return false;
        }
        return true;
    }

    bool list_addresses()
    {
        const auto list = [&](const AddressKey& key, const auto& entry) {
            const Endpoint* endpoint = resolver_.endpoints().find(key.endpoint);
            if (!endpoint)
                return;
            const Port& port = resolver_.ports().at(key.endpoint.port);
            if (covers(command_.ports, port.info().name()) &&
                select(key.endpoint.partition, entry.value, Lid{}))
                add(AddressItem{{describe(port, entry, resolver_.policy().addresses.max_age)},
                                to_string(key.address),
                                endpoint->pkey,
                                entry.value});
        };
        return resume(resolver_.addresses().cache().answers(), last_address_, list);
    }

    template <typename Entry>
    [[nodiscard]] CacheEntry describe(const Port& port, const Entry& entry, Duration max_age) const
    {
        const Duration age = resolver_.now() - entry.learned;
        return {.port = port.info().name(),
                .origin = std::string(to_string(entry.origin)),
                .age_seconds = to_seconds(age),
                .expired = age >= max_age};
    }

    void add(const CacheCommand::Item& item)
    {
        reply_.add(item);
        effort_ -= effort_per_line;
    }

    const Resolver& resolver_;
    CacheCommand command_;
    std::vector<End> destinations_;
    ReplyTo<CacheCommand> reply_;
    std::vector<std::set<Key>> keys_; // for each destination
    std::set<Key> wanted_;
    std::set<Key> matched_;
    std::map<PortId, std::optional<PathQuery>> last_path_;
    std::optional<AddressKey> last_address_;
    int effort_ = 0;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const CacheCommand& command,
                            ReplyTo<CacheCommand> reply)
{
    return std::make_unique<Listing>(context.daemon.resolver, command, reply);
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The `cache` command.
#include "replies.hpp"

namespace ibr::control {
namespace {

// What one turn may spend, in entries passed over.
constexpr int effort_per_turn = 2'048;
constexpr int effort_per_line = 128;

// The cursors are keys, so the cache may change between turns: an entry that stays throughout is
// listed exactly once.
class Listing : public Task {
public:
    Listing(DaemonParts& daemon, Command command, Output& out)
        : resolver_(daemon.resolver), command_(std::move(command)), out_(out)
    {
        if (!std::holds_alternative<Lid>(command_.destination))
            for (const auto& [id, port] : resolver_.ports())
                guids_.merge(resolver_.ports_named(port, command_.destination));
    }

    Time step() override
    {
        effort_ = effort_per_turn;
        if ((command_.paths && !list_paths()) || (command_.addresses && !list_addresses()))
            return at_once;
        out_.finish(reply::done());
        return on_news;
    }

private:
    [[nodiscard]] bool matches(uint16_t partition, const Gid& gid, Lid lid) const
    {
        if (command_.pkey && command_.pkey.partition() != partition)
            return false;
        const End& wanted = command_.destination;
        return wanted == End{} || wanted == End{lid} || guids_.contains(gid.guid);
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
            if (!command_.covers(port.info().name()))
                continue;
            const auto list = [&, &port = port](const PathQuery& query, const auto& entry) {
                if (matches(entry.value.pkey.partition(), entry.value.dgid, entry.value.dlid))
                    add(reply::cached_path(resolver_, port, query, entry));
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
            if (endpoint && matches(key.endpoint.partition, entry.value, Lid{}) &&
                command_.covers(resolver_.ports().at(key.endpoint.port).info().name()))
                add(reply::cached_address(resolver_, *endpoint, key.address, entry));
        };
        return resume(resolver_.addresses().cache().answers(), last_address_, list);
    }

    void add(const std::string& line)
    {
        out_.add(line);
        effort_ -= effort_per_line;
    }

    const Resolver& resolver_;
    Command command_;
    Output& out_;
    std::set<Guid> guids_;
    std::map<PortId, std::optional<PathQuery>> last_path_;
    std::optional<AddressKey> last_address_;
    int effort_ = 0;
};

} // namespace

std::unique_ptr<Task> start_listing(DaemonParts& daemon, const Command& command, Output& out)
{
    return std::make_unique<Listing>(daemon, command, out);
}

} // namespace ibr::control

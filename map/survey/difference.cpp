// SPDX-License-Identifier: MIT
// Translates one survey's numbers into the other's, and compares ports, routes and answers.
#include "difference.hpp"

namespace ibr::fabric {
namespace {

// For each value of one list, its place in the other.
template <typename Value>
std::vector<std::optional<size_t>> places_in(const std::vector<Value>& from,
                                             const std::vector<Value>& to)
{
    std::map<Value, size_t> places;
    for (size_t place = 0; place < to.size(); ++place)
        places.emplace(to[place], place);
    std::vector<std::optional<size_t>> result;
    for (const Value& value : from) {
        const auto found = places.find(value);
        result.push_back(found == places.end() ? std::nullopt : std::optional(found->second));
    }
    return result;
}

class SurveyPair {
public:
    SurveyPair(const Survey& before, const Survey& after)
        : before_(before), after_(after),
          leaves_(places_in(before.legend.leaves, after.legend.leaves)),
          links_(places_in(before.legend.links, after.legend.links))
    {
        constexpr auto first = static_cast<size_t>(RouteKind::between_leaves);
        const auto routes = places_in(before.legend.routes, after.legend.routes);
        for (size_t kind = 0; kind < first + routes.size(); ++kind) {
            const std::optional<size_t> place = kind < first ? std::nullopt : routes[kind - first];
            routes_.at(kind) = static_cast<uint8_t>(kind < first ? kind
                                                    : place      ? first + *place
                                                                 : vanished_route);
        }
    }

    [[nodiscard]] std::set<Guid> changed_ports() const
    {
        const Directory& before = before_.map->directory;
        const Directory& after = after_.map->directory;
        const std::vector<bool> rerouted = rerouted_lids();
        std::set<Guid> changed;
        for (const MapPort& port : before.ports) {
            const MapPort* now = after.find(port.guid);
            const auto lids = rerouted.begin() + raw(port.lid);
            if (!now || !is_same(port, *now) || std::count(lids, lids + port.lid_count(), true) > 0)
                changed.insert(port.guid);
        }
        for (const MapPort& port : after.ports)
            if (!before.find(port.guid))
                changed.insert(port.guid);
        return changed;
    }

    // A group that only one survey has concerns only ports that have changed.
    [[nodiscard]] bool has_new_answer() const
    {
        return std::ranges::any_of(before_.witnesses, [&](const auto& item) {
            const std::optional<PathGroup> group = translate(item.first);
            return group && after_.witnesses.contains(*group) &&
                   answer_in(before_, item.first) != answer_in(after_, *group);
        });
    }

private:
    static constexpr size_t vanished_route = UINT8_MAX; // no survey has so many kinds

    static std::optional<GroupAnswer> answer_in(const Survey& survey, const PathGroup& group)
    {
        const auto& answers = survey.map->directory.answers;
        const auto found = answers.find(group);
        return found == answers.end() ? std::nullopt : std::optional(found->second);
    }

    [[nodiscard]] std::optional<PathGroup> translate(PathGroup group) const
    {
        for (PortClass* end : {&group.source, &group.destination}) {
            const std::optional<size_t> link = links_[end->link];
            if (!link || *link > UINT8_MAX)
                return std::nullopt;
            end->link = static_cast<uint8_t>(*link);
        }
        group.route = RouteKind{routes_.at(static_cast<size_t>(group.route))};
        return group;
    }

    [[nodiscard]] bool is_same(const MapPort& before, const MapPort& after) const
    {
        const bool is_same_place = before.leaf == no_leaf ? after.leaf == no_leaf
                                                          : leaves_[before.leaf] == after.leaf &&
                                                                links_[before.link] == after.link;
        return is_same_place && before.lid == after.lid && before.lmc == after.lmc &&
               before_.map->directory.pkeys_of(before) == after_.map->directory.pkeys_of(after);
    }

    [[nodiscard]] std::vector<bool> rerouted_lids() const
    {
        std::vector<bool> rerouted(before_.map->directory.lid_count());
        for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
            const std::optional<size_t> place = leaves_[leaf];
            if (!place)
                continue;
            const RouteRow before = before_.map->row(static_cast<Leaf>(leaf));
            const RouteRow after = after_.map->row(static_cast<Leaf>(*place));
            for (size_t lid = 0; lid < std::min(before.size(), after.size()); ++lid)
                if (routes_[before[lid]] != after[lid])
                    rerouted[lid] = true;
        }
        return rerouted;
    }

    const Survey& before_;
    const Survey& after_;
    std::vector<std::optional<size_t>> leaves_;
    std::vector<std::optional<size_t>> links_;
    std::array<uint8_t, 256> routes_{};
};

} // namespace

Difference difference_between(const Survey& before, const Survey& after)
{
    const SurveyPair pair(before, after);
    return {.ports = pair.changed_ports(),
            .everything =
                before.has_qos != after.has_qos || pair.has_new_answer() ||
                before.map->directory.subnet_prefix != after.map->directory.subnet_prefix};
}

} // namespace ibr::fabric

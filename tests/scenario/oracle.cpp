// SPDX-License-Identifier: MIT
#include "oracle.hpp"

namespace ibr::scenario {
namespace {

constexpr Duration history_length = 20min;

PathQuery without_qos(PathQuery query)
{
    query.service_id = 0;
    query.qos_class = 0;
    query.has_qos_class = false;
    return query;
}

template <typename Key>
Oracle::Version floor_in(const std::map<Key, Oracle::Version>& floors, const Key& key)
{
    const auto found = floors.find(key);
    return found == floors.end() ? 0 : found->second;
}

} // namespace

void Oracle::note_change()
{
    if (!history_.empty())
        history_.back().until = world_.now();
    history_.push_back({world_.subnet});
    for (; history_.front().until < world_.now() - history_length; ++first_)
        history_.pop_front();
}

void Oracle::void_before(Time time)
{
    outage_floor_ = std::max(outage_floor_, first_);
    while (history_[outage_floor_ - first_].until < time)
        ++outage_floor_;
}

void Oracle::heard(const PathQuery& query, const std::optional<Path>& answer, Version version)
{
    query_floors_[query] = std::max(query_floors_[query], version);
    if (answer && version >= latest_lids_[answer->dgid].first)
        latest_lids_[answer->dgid] = {version, answer->dlid};
}

bool Oracle::was_said(const PathQuery& query, const std::optional<Path>& answer, Time since,
                      Version floor, bool is_leased) const
{
    const Version oldest = std::max({floor_, first_, is_leased ? 0 : outage_floor_});
    // That the SA has no QoS is one of the things it says, and ages like the rest.
    const Time qos_since = world_.now() - world_.core.policy().paths.max_age;
    bool lacked_qos = false;
    for (Version v = oldest; v <= version(); ++v)
        lacked_qos |= history_[v - first_].until >= qos_since && !history_[v - first_].subnet.qos;

    for (Version v = version() + 1; v-- > std::max(floor, oldest);) {
        const State& state = history_[v - first_];
        if (state.until < since)
            break;
        if (state.subnet.path(query) == answer ||
            (lacked_qos && state.subnet.path(without_qos(query)) == answer))
            return true;
    }
    return false;
}

void Oracle::check_path(const PathQuery& query, const Path& path, Time since) const
{
    ensure(was_said(query, path, since, 0), "wrong path: too old, or from before a port event");
    ensure(was_said(query, path, since, floor_in(port_floors_, path.dgid.guid)),
           "wrong path: from before a notice");
    ensure(was_said(query, path, since,
                    std::min(floor_in(query_floors_, query),
                             floor_in(query_floors_, without_qos(query)))),
           "wrong path: the SA has since answered that query otherwise");

    const auto latest = latest_lids_.find(path.dgid);
    const uint8_t lmc = world_.subnet.lmc;
    if (compares_queries && latest != latest_lids_.end() &&
        raw(latest->second.second) >> lmc != raw(path.dlid) >> lmc)
        ensure(was_said(query, path, since, latest->second.first),
               "wrong path: the SA has since given that port another LID");
}

void Oracle::check_leased_path(const PathQuery& query, const Path& path, Time agreed) const
{
    ensure(was_said(query, path, agreed, floor_in(port_floors_, path.dgid.guid), true),
           "wrong path: from before the lease, a port event or a notice");
}

void Oracle::check_absence(const PathQuery& query, Time since) const
{
    ensure(was_said(query, std::nullopt, since, floor_in(port_floors_, query.dgid.guid)),
           "wrong refusal: the SA has a path");
}

} // namespace ibr::scenario

// SPDX-License-Identifier: MIT
// Compares a sample of the cache, and the path to each named peer, with what the SA says now.
#include "path_checks.hpp"

#include <random>

namespace ibr::cli {
namespace {

using Level = Finding::Level;

constexpr size_t paths_per_port = 8;

using control::PathFields;
using control::PathItem;
using control::QueryFields;

// The lifetime is not compared, because a path that the daemon built from a multicast group or from
// the port itself has a lifetime of its own.
FieldTexts compared_fields(const PathFields& path)
{
    return field_texts(PathFields{.slid = path.slid,
                                  .dlid = path.dlid,
                                  .pkey = path.pkey,
                                  .sl = path.sl,
                                  .mtu_bytes = path.mtu_bytes,
                                  .rate_gbps = path.rate_gbps,
                                  .traffic_class = path.traffic_class,
                                  .hop_limit = path.hop_limit});
}

// The listing gives an MTU, a rate or a lifetime without its selector, so a query that names one
// cannot be repeated.
bool can_repeat(const QueryFields& query)
{
    return !query.mtu_bytes && !query.rate_gbps && !query.packet_lifetime;
}

PathQuery to_query(const QueryFields& query, const Gid& source)
{
    return {{.dgid = query.dgid.value_or(Gid{}),
             .sgid = source,
             .service_id = static_cast<uint64_t>(query.service_id.value_or(control::ServiceId{})),
             .dlid = query.dlid.value_or(Lid{}),
             .slid = query.slid.value_or(Lid{}),
             .flow_label = query.flow_label.value_or(0),
             .hop_limit = query.hop_limit.value_or(0),
             .traffic_class = query.traffic_class.value_or(0),
             .reversible = query.reversible.value_or(true),
             .pkey = query.pkey.value_or(Pkey{}),
             .qos_class = query.qos_class.value_or(0),
             .sl = query.sl.value_or(0)},
            query.qos_class.has_value()};
}

// The caller fills in the finding's check and subject.
Finding compare_with_sa(node::SaProbe& probe, const QueryFields& query, const PathFields& ours)
{
    const std::string destination = to_string(ours.dgid);
    const auto reply = probe.ask(sa::GetPath{to_query(query, ours.sgid)});
    if (!reply || reply->status == sa::Status::refused)
        return {Level::warning,
                "",
                "",
                "unanswered",
                "The SA gave no answer about " + destination + ".",
                "Run this again when the subnet manager is less busy."};

    std::string difference = "the SA has no such path";
    if (const auto* paths = std::get_if<std::vector<Path>>(&reply->body);
        paths && !paths->empty()) {
        const FieldTexts theirs = compared_fields(control::path_fields(paths->front()));
        const auto differing = differing_fields(compared_fields(ours), theirs);
        if (differing.empty())
            return {Level::ok, "", "", "same", "The SA agrees: " + path_summary(ours) + "."};
        difference = changes_text(differing, compared_fields(ours), theirs);
    }
    return {Level::error,
            "",
            "",
            "differs",
            fmt::format("The daemon's path to {} is not the SA's: {}.", destination, difference),
            "Run `resolve-cli verify` to repair the cache, or `resolve-cli query --verify PEER` if "
            "the path is from the fabric map. If the fabric has not changed, and neither "
            "paths.source nor paths.route_file is set, report it as a bug."};
}

using Samples = std::map<std::string, std::vector<PathItem>>; // by the port's name

// Each port's sample is random, so that repeated runs cover more of the cache.
Samples sample_cache(const Options& options)
{
    Samples samples;
    std::map<std::string, size_t> seen;
    std::minstd_rand random(std::random_device{}());
    const control::CacheCommand only_paths{.addresses = false};
    call(options, only_paths, [&](const ItemOf<control::CacheCommand>& received) {
        const auto* item = std::get_if<PathItem>(&received.value);
        if (!item || item->entry.expired || !can_repeat(item->query))
            return;
        std::vector<PathItem>& sample = samples[item->entry.port];
        const size_t index = random() % ++seen[item->entry.port];
        if (sample.size() < paths_per_port)
            sample.push_back(*item);
        else if (index < paths_per_port)
            sample[index] = *item;
    });
    return samples;
}

Finding check_sample(node::SaProbe& probe, const std::vector<PathItem>& sample)
{
    if (sample.empty())
        return {Level::skipped,
                "",
                "",
                "none_cached",
                "The daemon has no path cached.",
                "Name another node: resolve-cli doctor PEER"};
    for (const PathItem& item : sample) {
        Finding finding = compare_with_sa(probe, item.query, item.path);
        if (finding.level != Level::ok)
            return finding;
    }
    return {
        Level::ok, "", "", "same",
        fmt::format("The SA agrees with {} from the cache.", count_text(sample.size(), "path"))};
}

Finding check_peer(const Options& options, const std::string& peer, const SaProbes& probes)
{
    const control::End destination = control::parse_end(peer).value_or(control::End{});
    const auto result = call(options, control::ExplainCommand{.destination = destination}).value;
    if (const auto& diagnosis = result.diagnosis)
        return {Level::error,
                "",
                "",
                "unresolved",
                diagnosis->message,
                fmt::format("Check {}.", join(diagnosis->checks, "; and "))};
    const PathFields& path = path_of(result);
    if (path.dgid == path.sgid)
        return {
            Level::note, "", "", "own_port",
            "This is the node's own port, whose path need not be the SA's: see paths.loopback."};
    const auto probe = probes.find(result.lookup.port.value_or(""));
    if (probe == probes.end())
        return {Level::skipped, "", "", "no_sa",
                "The SA could not be asked. The daemon says: " + path_summary(path) + "."};
    QueryFields query{.dgid = path.dgid, .pkey = path.pkey};
    // With an LMC the port has several LIDs, and the SA might choose another.
    if (std::holds_alternative<Lid>(destination))
        query.dlid = path.dlid;
    return compare_with_sa(*probe->second, query, path);
}

template <typename Check>
void add(Findings& findings, const char* name, const std::string& subject, Check check)
{
    try {
        findings.push_back(check());
    } catch (const Failure& failure) {
        if (failure.code() == bad_reply_code)
            throw;
        findings.push_back({Level::skipped, "", "", "no_daemon", failure.what()});
    }
    findings.back().check = name;
    findings.back().subject = subject;
}

} // namespace

void check_cached_paths(const Options& options, const SaProbes& probes, Findings& findings)
{
    std::optional<Samples> samples;
    for (const auto& probe : probes)
        add(findings, "paths", probe.first, [&] {
            if (!samples)
                samples = sample_cache(options);
            return check_sample(*probe.second, (*samples)[probe.first]);
        });
}

void check_peers(const Options& options, const std::deque<std::string>& peers,
                 const SaProbes& probes, Findings& findings)
{
    SaProbes answering = probes;
    for (const std::string& peer : peers) {
        add(findings, "peer", peer, [&] { return check_peer(options, peer, answering); });
        if (findings.back().code == "unanswered")
            answering.clear();
    }
}

} // namespace ibr::cli

// SPDX-License-Identifier: MIT
#include "path_checks.hpp"

#include <random>

namespace ibr::cli {
namespace {

using Level = Finding::Level;

constexpr size_t paths_per_port = 8;

// A path that the daemon built from a multicast group or from the port itself has its own lifetime.
constexpr std::array compared_fields = {"slid",      "dlid",      "pkey",          "sl",
                                        "mtu_bytes", "rate_gbps", "traffic_class", "hop_limit"};

uint64_t number_in(const Json& object, const char* field)
{
    return object.contains(field) ? parse_number(text(object, field), UINT64_MAX).value_or(0) : 0;
}

Gid gid_in(const Json& object, const char* field)
{
    return parse_gid(object.value(field, "")).value_or(Gid{});
}

// The listing gives an MTU or a rate without its selector, so such a query cannot be repeated.
bool can_repeat(const Json& query)
{
    return !query.contains("mtu_bytes") && !query.contains("rate_gbps") &&
           !query.contains("packet_lifetime");
}

PathQuery read_query(const Json& query, const Json& path)
{
    return {{.dgid = gid_in(query, "dgid"),
             .sgid = gid_in(path, "sgid"),
             .service_id = number_in(query, "service_id"),
             .dlid = static_cast<Lid>(number_in(query, "dlid")),
             .slid = static_cast<Lid>(number_in(query, "slid")),
             .flow_label = static_cast<uint32_t>(number_in(query, "flow_label")),
             .hop_limit = static_cast<uint8_t>(number_in(query, "hop_limit")),
             .traffic_class = static_cast<uint8_t>(number_in(query, "traffic_class")),
             .reversible = query.value("reversible", true),
             .pkey = {static_cast<uint16_t>(number_in(query, "pkey"))},
             .qos_class = static_cast<uint16_t>(number_in(query, "qos_class")),
             .sl = static_cast<uint8_t>(number_in(query, "sl"))},
            query.contains("qos_class")};
}

// The finding lacks its check and subject.
Finding compare_with_sa(SaProbe& probe, const PathQuery& query, const Json& ours)
{
    const std::string destination = text(ours, "dgid");
    const auto reply = probe.ask(sa::GetPath{query});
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
        const auto theirs = control::path_json<Json>(paths->front());
        Json differing = Json::array();
        for (const char* field : compared_fields)
            if (ours.at(field) != theirs.at(field))
                differing.push_back(field);
        if (differing.empty())
            return {Level::ok, "", "", "same", "The SA agrees: " + path_summary(ours) + "."};
        difference = changes_text(differing, ours, theirs);
    }
    return {Level::error,
            "",
            "",
            "differs",
            fmt::format("The daemon's path to {} is not the SA's: {}.", destination, difference),
            "Run `resolve-cli verify` to repair the cache. If the fabric has not changed, and "
            "neither paths.source nor paths.route_file is set, report it as a bug."};
}

// A random few of each port's, so that repeated runs cover more.
std::map<std::string, std::vector<Json>> sample_cache(Options options)
{
    options.destinations.clear();
    options.paths = true;
    std::map<std::string, std::vector<Json>> samples;
    std::map<std::string, size_t> seen;
    std::minstd_rand random(std::random_device{}());
    call(options, "cache", [&](const Json& item) {
        if (item.at("type") != "path" || item.at("expired") == true ||
            !can_repeat(item.at("query")))
            return;
        std::vector<Json>& sample = samples[text(item, "port")];
        const size_t place = random() % ++seen[text(item, "port")];
        if (sample.size() < paths_per_port)
            sample.push_back(item);
        else if (place < paths_per_port)
            sample[place] = item;
    });
    return samples;
}

Finding check_sample(SaProbe& probe, const std::vector<Json>& sample)
{
    if (sample.empty())
        return {Level::skipped,
                "",
                "",
                "none_cached",
                "The daemon has no path cached.",
                "Name another node: resolve-cli doctor PEER"};
    for (const Json& item : sample) {
        const Json& path = item.at("path");
        Finding finding = compare_with_sa(probe, read_query(item.at("query"), path), path);
        if (finding.level != Level::ok)
            return finding;
    }
    return {
        Level::ok, "", "", "same",
        fmt::format("The SA agrees with {} from the cache.", count_text(sample.size(), "path"))};
}

Finding check_peer(Options options, const std::string& peer, const SaProbes& probes)
{
    options.destinations = {peer};
    const Json result = call(options, "explain");
    if (const Json& diagnosis = result.at("diagnosis"); !diagnosis.is_null())
        return {
            Level::error,
            "",
            "",
            "unresolved",
            text(diagnosis, "message"),
            fmt::format("Check {}.",
                        join(diagnosis.at("checks").get<std::vector<std::string>>(), "; and "))};
    const Json& path = result.at("path");
    if (path.at("dgid") == path.at("sgid"))
        return {
            Level::note, "", "", "own_port",
            "This is the node's own port, whose path need not be the SA's: see paths.loopback."};
    const auto probe = probes.find(text(result, "port"));
    if (probe == probes.end())
        return {Level::skipped, "", "", "no_sa",
                "The SA could not be asked. The daemon says: " + path_summary(path) + "."};
    Json query{{"dgid", path.at("dgid")}, {"pkey", path.at("pkey")}};
    if (lower_case(peer).starts_with("lid:")) // with an LMC, the port has others
        query["dlid"] = path.at("dlid");
    return compare_with_sa(*probe->second, read_query(query, path), path);
}

template <typename Check>
void add(Findings& findings, const char* name, const std::string& subject, Check check)
{
    try {
        findings.push_back(check());
    } catch (const Failure& failure) {
        findings.push_back({Level::skipped, "", "", "no_daemon", failure.what()});
    }
    findings.back().check = name;
    findings.back().subject = subject;
}

} // namespace

void check_cached_paths(const Options& options, const SaProbes& probes, Findings& findings)
{
    std::optional<std::map<std::string, std::vector<Json>>> samples;
    for (const auto& probe : probes)
        add(findings, "paths", probe.first, [&] {
            if (!samples)
                samples = sample_cache(options);
            return check_sample(*probe.second, (*samples)[probe.first]);
        });
}

void check_peers(const Options& options, const SaProbes& probes, Findings& findings)
{
    SaProbes answering = probes;
    for (const std::string& peer : options.destinations) {
        add(findings, "peer", peer, [&] { return check_peer(options, peer, answering); });
        if (findings.back().code == "unanswered")
            answering.clear();
    }
}

} // namespace ibr::cli

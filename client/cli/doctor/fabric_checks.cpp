// SPDX-License-Identifier: MIT
// The doctor's checks of each port's SA: whether it answers, what it permits, and QoS.
#include "path_checks.hpp"

#include <list>

namespace ibr::cli {
namespace {

using Level = Finding::Level;

// Each try at a query gets a fifth of --timeout, which is 2 s by default.
constexpr int tries_per_timeout = 5;

Finding judge_unopened(const PortInfo& port, const std::system_error& failure)
{
    if (!node::SaPort::explain(port, failure).is_fault())
        return {Level::note, "sa", port.name(), "no_qp1",
                "Not used. It is for subnet management alone, and has no QP1."};
    if (failure.code() == std::errc::permission_denied)
        return {Level::skipped,
                "sa",
                port.name(),
                "not_permitted",
                "This user may not open /dev/infiniband/umad*.",
                "Run this as root."};
    return {Level::error,
            "sa",
            port.name(),
            "no_umad",
            fmt::format("The port cannot send to the SA: {}.", failure.what()),
            "Run: modprobe ib_umad"};
}

// Returns false if the SA is not worth asking more.
bool check_sa(node::SaProbe& probe, Findings& findings)
{
    const PortInfo& port = probe.port();
    // A port that is only a limited member has no path to itself, but every port has one to the SM.
    const auto reply =
        probe.ask(sa::GetPath{{{.sgid = port.gid(), .dlid = port.sm_lid, .reversible = true}}});
    if (!reply)
        findings.push_back(
            {Level::error, "sa", port.name(), "silent",
             fmt::format("The SA at LID {} does not answer, or says that it is busy.",
                         raw(port.sm_lid)),
             "Check that the subnet manager runs: sminfo"});
    else if (reply->status != sa::Status::success)
        findings.push_back({Level::error, "sa", port.name(), "refuses_paths",
                            "The SA refuses even the path from this port to the subnet manager.",
                            "Look for this port's GUID in the subnet manager's log."});
    else
        findings.push_back({Level::ok, "sa", port.name(), "answers",
                            fmt::format("The SA at LID {} gave a path in {}.", raw(port.sm_lid),
                                        duration_text(probe.last_seconds()))});
    return findings.back().level == Level::ok;
}

// A bulk query would cost the SA too much for a check. An SA that withholds bulk replies withholds
// LinkRecords too, so this asks for the port's link instead.
void check_permissions(node::SaProbe& probe, const control::PortStatus* status, Findings& findings)
{
    const std::string name = probe.port().name();
    const size_t before = findings.size();
    const auto link = probe.ask(sa::GetLink{probe.port().lid});
    if (!link || link->status != sa::Status::success ||
        (status && status->sa.bulk.value_or("on") == "ignored"))
        findings.push_back(
            {Level::note, "permits", name, "single_paths_only",
             "The SA gives this node single paths, but not its link or a bulk reply. "
             "NVIDIA's enhanced trust model does that. Large jobs cost the SA one query a peer.",
             "Set sa.bulk to false, or have the subnet manager trust this node."});
    const std::string notices = status ? status->sa.notices : "off";
    if (notices == "unavailable")
        findings.push_back({Level::warning, "permits", name, "notices_taken",
                            "sa.notices is true, but another program takes this port's notices.",
                            "Set sa.notices to false, or stop that program, such as srp_daemon."});
    if (notices == "not_subscribed")
        findings.push_back({Level::warning, "permits", name, "not_subscribed",
                            "sa.notices is true, but the SA has not taken the subscription.",
                            "If this stays, look in the subnet manager's log."});
    if (findings.size() == before)
        findings.push_back(
            {Level::ok, "permits", name, "unrestricted",
             "The SA also describes this port's link, so it seems to trust the node."});
}

Finding check_qos(node::SaProbe& probe, const NodeReport& node)
{
    const std::string name = probe.port().name();
    const auto reply = probe.ask(sa::GetClassPortInfo{});
    const auto* info = reply ? std::get_if<sa::ClassPortInfo>(&reply->body) : nullptr;
    if (!info)
        return {Level::note,
                "qos",
                name,
                "unknown",
                "The SA does not say whether QoS is on, so stock librdmacm is left to the kernel.",
                "If you know that it is off, set paths.service_id to never."};
    if (const control::PortStatus* status = node.port_status(name)) {
        if (status->sa.supports_qos == !info->supports_qos)
            return {Level::warning,
                    "qos",
                    name,
                    "changed",
                    fmt::format("QoS is {}, and the daemon has not noticed yet.",
                                info->supports_qos ? "on" : "off"),
                    "Run: resolve-cli flush"};
        // A daemon of release 0.1.0 does not report this, and is never strict.
        const auto& librdmacm = node.daemon->librdmacm;
        if (info->supports_qos && (!librdmacm || (librdmacm->enabled && !librdmacm->strict)))
            return {Level::warning,
                    "qos",
                    name,
                    "not_strict",
                    "QoS is on, and librdmacm.strict is false, so programs may get the wrong SL.",
                    "Set librdmacm.strict to true."};
    }
    return {Level::ok, "qos", name, info->supports_qos ? "on" : "off",
            info->supports_qos ? "QoS is on, so stock librdmacm's lookups go through the kernel."
                               : "QoS is off."};
}

} // namespace

size_t check_fabric(const Options& options, const NodeReport& node,
                    const std::deque<std::string>& peers, Findings& findings)
{
    const auto timeout = options.timeout / tries_per_timeout + std::chrono::milliseconds(1);
    std::list<node::SaProbe> probes;
    SaProbes answering;
    for (const auto& [name, adapter] : node.adapters) {
        for (const PortInfo& port : adapter.ports) {
            if (!port.active)
                continue;
            try {
                probes.emplace_back(port, timeout);
            } catch (const std::system_error& failure) {
                findings.push_back(judge_unopened(port, failure));
                continue;
            }
            node::SaProbe& probe = probes.back();
            if (!check_sa(probe, findings))
                continue;
            check_permissions(probe, node.port_status(port.name()), findings);
            findings.push_back(check_qos(probe, node));
            answering[port.name()] = &probe;
        }
    }
    check_cached_paths(options, answering, findings);
    check_peers(options, peers, answering, findings);

    size_t sent = 0;
    for (const node::SaProbe& probe : probes)
        sent += probe.sent();
    return sent;
}

} // namespace ibr::cli

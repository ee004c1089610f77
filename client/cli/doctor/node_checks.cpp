// SPDX-License-Identifier: MIT
// The doctor's checks of the node itself: the daemon, other resolvers, the kernel service and the
// ports.
#include "checks.hpp"
#include "kernel_listeners.hpp"
#include "owned.hpp"

#include <glob.h>
#include <ibresolve.h>

#include <filesystem>
#include <fstream>

namespace ibr::cli {
namespace {

using Level = Finding::Level;

constexpr char read_the_log[] = "Read the daemon's log: journalctl -u ibresolved";
constexpr char remove_ibacm[] = "Run: systemctl mask --now ibacm.service ibacm.socket";

Finding check_daemon(const NodeReport& node)
{
    if (!node.daemon)
        return {Level::error,
                "daemon",
                "",
                "unreachable",
                node.daemon_problem,
                "Start it: systemctl start ibresolved. Until then the kernel asks the SA itself."};
    const std::string& version = node.daemon->version;
    if (version != IBRESOLVED_VERSION)
        return {Level::warning,
                "daemon",
                "",
                "other_version",
                "The daemon is version " + version + ", and this tool is " IBRESOLVED_VERSION ".",
                "Finish the upgrade: systemctl restart ibresolved"};
    return {Level::ok, "daemon", "", "running",
            fmt::format("Version {} has run for {}.", version,
                        duration_text(node.daemon->uptime_seconds))};
}

// A daemon that answers ACM, but has no control socket, is not ibresolved.
bool another_daemon_serves_clients(const Options& options, const NodeReport& node)
{
    ibresolve* handle = nullptr;
    if (node.daemon || ibresolve_open(&handle, options.runtime_dir.c_str()) != 0)
        return false;
    const Owned<ibresolve, ibresolve_close> owner(handle);
    ibresolve_set_timeout(handle, static_cast<int>(options.timeout.count()));
    std::array<uint64_t, 16> counters{};
    size_t count = counters.size();
    return ibresolve_counters(handle, 0, counters.data(), &count) == 0;
}

bool is_ibacm_enabled()
{
    glob_t found{};
    const bool exists = glob("/etc/systemd/system/*.wants/ibacm.*", 0, nullptr, &found) == 0;
    globfree(&found);
    std::error_code ignored;
    return exists && std::filesystem::read_symlink("/etc/systemd/system/ibacm.service", ignored) !=
                         "/dev/null";
}

bool serves_kernel(const NodeReport& node)
{
    return node.daemon && node.daemon->kernel.serving;
}

// The names of the programs, beside the daemon, that get the kernel's requests.
std::vector<std::string> other_kernel_listeners(const NodeReport& node)
{
    std::vector<std::string> names;
    for (const uint32_t id : node::list_kernel_listeners()) {
        std::string name;
        std::getline(std::ifstream(fmt::format("/proc/{}/comm", id)), name);
        names.push_back(name);
    }
    // Only a process's first netlink socket has the process's ID, so the daemon's may have no name.
    auto ours = std::ranges::find(names, "ibresolved");
    if (ours == names.end())
        ours = std::ranges::find(names, "");
    if (serves_kernel(node) && ours != names.end())
        names.erase(ours);
    return names;
}

Finding judge_kernel_listener(const std::string& name)
{
    if (name == "ibarr")
        return {Level::note, "conflicts", "", "ibarr",
                "ibarr answers the kernel too. Paths through routers are left to it."};
    if (name == "ibacm")
        return {Level::error,
                "conflicts",
                "",
                "ibacm_serves_kernel",
                "ibacm answers the kernel, which takes whichever answer comes first.",
                remove_ibacm};
    return {Level::warning,
            "conflicts",
            "",
            "other_kernel_listener",
            fmt::format("Another program ({}) gets the kernel's requests. If neither it nor the "
                        "daemon answers one, the kernel waits 2 s before it asks the SA.",
                        name.empty() ? "unknown" : name),
            "Stop that program, unless it resolves routed paths. `ss -f netlink -p` lists it."};
}

void check_conflicts(const Options& options, const NodeReport& node, Findings& findings)
{
    const size_t before = findings.size();
    if (another_daemon_serves_clients(options, node))
        findings.push_back(
            {Level::error, "conflicts", "", "other_daemon",
             "Another daemon, probably ibacm, has the sockets in " + options.runtime_dir + ".",
             remove_ibacm});
    if (is_ibacm_enabled())
        findings.push_back({Level::warning, "conflicts", "", "ibacm_enabled",
                            "ibacm is enabled, so it may take the daemon's place at the next boot.",
                            remove_ibacm});
    for (const std::string& name : other_kernel_listeners(node))
        findings.push_back(judge_kernel_listener(name));
    if (findings.size() == before)
        findings.push_back({Level::ok, "conflicts", "", "none", "No other resolver runs."});
}

Finding check_kernel_service(const NodeReport& node)
{
    if (!node.daemon)
        return {Level::skipped, "kernel", "", "no_daemon", "This needs the daemon."};
    const control::KernelStatus& kernel = node.daemon->kernel;
    if (serves_kernel(node))
        return {Level::ok, "kernel", "", "served",
                fmt::format("The daemon has answered {} of its requests, and refused {}.",
                            kernel.answered, kernel.refused)};
    if (!kernel.enabled.value_or(true))
        return {Level::note, "kernel", "", "disabled",
                "kernel.enabled is false, so the kernel asks the SA for every path."};
    if (node.daemon->ports.empty())
        return {Level::skipped, "kernel", "", "no_port",
                "The daemon serves the kernel only once it has a port."};
    return {Level::warning,
            "kernel",
            "",
            "not_served",
            "The daemon does not serve the kernel, which asks the SA for every path.",
            "Give the daemon CAP_NET_ADMIN, and run it in the host's network namespace."};
}

Finding describe_skipped(const SkippedPort& port)
{
    constexpr std::array reasons = {
        "It is an Ethernet port, which has no SA.", "It is an Omni-Path adapter.",
        "It is for subnet management alone, and has no QP1.", "ports.exclude names it."};
    const std::string code(port.reason_name());
    if (port.is_fault())
        return {Level::warning,
                "port",
                port.name,
                code,
                "It cannot be read: " + port.error,
                "Look for errors of its driver in dmesg, or name it in ports.exclude."};
    return {Level::note, "port", port.name, code,
            std::string("Not used. ") + reasons.at(static_cast<size_t>(port.reason))};
}

std::vector<Pkey> pkeys_of(const PortInfo& port)
{
    std::vector<Pkey> pkeys;
    for (const Pkey pkey : port.pkeys)
        if (pkey)
            pkeys.push_back(pkey);
    return pkeys;
}

Finding check_port(const PortInfo& port)
{
    if (!port.active)
        return {Level::note,
                "port",
                port.name(),
                "not_active",
                "It is not active.",
                "If it should be, run ibstat: Down is a matter of the cable, and Initializing "
                "means that no subnet manager has reached it."};
    return {Level::ok, "port", port.name(), "active",
            fmt::format("Active at {:g} Gb/s, with LID {} and P_Keys {}.",
                        rate_mbps(port.rate) / 1000.0, raw(port.lid),
                        pkeys_text(pkeys_of(port), ", "))};
}

// What a port event can change.
struct PortState {
    bool active = false;
    Gid gid;
    Lid lid{};
    Lid sm_lid{};
    std::vector<Pkey> pkeys;
    JSON_FIELDS(active, gid, lid, sm_lid, pkeys)
};

// The doctor cannot raise an event without disturbing the port. It looks instead for the effect of
// a missed event: the daemon and the kernel describe the port differently.
Finding check_events(const PortInfo& port, const NodeReport& node)
{
    if (!node.daemon)
        return {Level::skipped, "events", port.name(), "no_daemon", "This needs the daemon."};
    const control::PortStatus* status = node.port_status(port.name());
    if (!status)
        return {Level::error,
                "events",
                port.name(),
                "port_not_served",
                "The daemon has not opened this port.",
                read_the_log};
    const FieldTexts seen = field_texts(
        PortState{status->active, status->gid, status->lid, status->sm_lid, status->pkeys});
    const FieldTexts now =
        field_texts(PortState{port.active, port.gid(), port.lid, port.sm_lid, pkeys_of(port)});
    std::vector<std::string> differing = differing_fields(seen, now);
    // The other fields mean nothing on a port that is not active.
    std::erase_if(differing, [&](const auto& name) { return !port.active && name != "active"; });
    if (!differing.empty())
        return {Level::error,
                "events",
                port.name(),
                "missed_change",
                "The daemon has missed a change: " + changes_text(differing, seen, now),
                "Run this again. If it stays, run `resolve-cli reload`, and report it as a bug."};
    if (!status->verbs)
        return {Level::warning,
                "events",
                port.name(),
                "no_verbs",
                "The daemon cannot open the adapter's verbs. It gets no port events, and reads "
                "the port every 2 s.",
                "Load ib_uverbs, and install the adapter's libibverbs provider. " +
                    std::string(read_the_log)};
    return {Level::ok, "events", port.name(), "followed",
            "The daemon gets its events, and sees it as the kernel does."};
}

} // namespace

void check_node(const Options& options, const NodeReport& node, Findings& findings)
{
    findings.push_back(check_daemon(node));
    check_conflicts(options, node, findings);
    findings.push_back(check_kernel_service(node));

    bool has_active_port = false;
    for (const auto& [name, adapter] : node.adapters) {
        for (const PortInfo& port : adapter.ports) {
            has_active_port = has_active_port || port.active;
            findings.push_back(check_port(port));
            findings.push_back(check_events(port, node));
        }
    }
    std::ranges::transform(node.skipped, std::back_inserter(findings), describe_skipped);
    if (has_active_port)
        return;
    const bool has_excluded =
        std::ranges::count(node.skipped, SkippedPort::Reason::excluded, &SkippedPort::reason) > 0;
    findings.push_back(
        {Level::error, "port", "", "none_active", "No InfiniBand port is active and in use.",
         has_excluded ? "Check that ports.exclude leaves a port, and with ibstat that it is active."
                      : "Check with ibstat that the adapter's driver is loaded, that its port is "
                        "cabled, and that a subnet manager runs."});
}

} // namespace ibr::cli

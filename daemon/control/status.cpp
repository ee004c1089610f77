// SPDX-License-Identifier: MIT
// Gathers the state and the counters of the daemon's parts.
#include "status.hpp"

#include "describe.hpp"
#include "map_status.hpp"

#include <numeric>
#include <span>

namespace ibr::control {
namespace {

uint64_t sum_of(std::span<const uint64_t> counts)
{
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

const char* notices_state(const Resolver& resolver, const Port& port)
{
    if (!resolver.policy().sa.notices)
        return "off";
    if (!port.info().has_reports)
        return "unavailable";
    return port.session().is_subscribed() ? "subscribed" : "not_subscribed";
}

std::string bulk_state(const Resolver& resolver, const Port& port)
{
    if (!resolver.policy().sa.bulk)
        return "off";
    return port.paths().bulk().is_ignored() ? "ignored" : "on";
}

SaStatus describe_sa(const Resolver& resolver, const Port& port, SaHealth health)
{
    constexpr std::array states = {"unknown", "up", "down"};
    const SaScheduler& scheduler = port.scheduler();
    const SaStats& stats = scheduler.stats();
    SaStatus status{.state = states.at(static_cast<size_t>(health)),
                    .supports_qos = port.session().supports_qos(),
                    .notices = notices_state(resolver, port),
                    .bulk = bulk_state(resolver, port),
                    .window = scheduler.window(),
                    .in_flight = scheduler.in_flight(),
                    .queued = scheduler.queued(),
                    .queries = sum_of(stats.sent),
                    .timeouts = stats.timeouts,
                    .busy = stats.busy};
    if (const auto latency = scheduler.latency())
        status.latency_seconds = to_seconds(*latency);
    if (scheduler.last_reply_at() != Time::min())
        status.silent_seconds = to_seconds(resolver.now() - scheduler.last_reply_at());
    return status;
}

PortStatus describe_port(const DaemonParts& daemon, const Port& port, SaHealth health)
{
    const Resolver& resolver = daemon.resolver;
    const PortInfo& info = port.info();
    PortStatus status{.name = info.name(),
                      .active = info.active,
                      .gid = info.gid(),
                      .lid = info.lid,
                      .lmc = info.lmc,
                      .sm_lid = info.sm_lid,
                      .rate_gbps = rate_mbps(info.rate) / 1000.0,
                      .verbs = info.has_verbs,
                      .paths = port.paths().cache().answers().size(),
                      .lookups = port.paths().cache().lookups().size(),
                      .sa = describe_sa(resolver, port, health),
                      .map = describe_map(daemon, port)};
    for (const Pkey pkey : info.pkeys)
        if (pkey)
            status.pkeys.push_back(pkey);
    for (const Membership& membership : resolver.memberships())
        if (membership.endpoint.port == port.id())
            status.multicast_groups.push_back(
                {membership.group.dgid, membership.group.dlid, membership.group.pkey});
    return status;
}

std::vector<SkippedPortStatus> describe_skipped_ports(const DaemonParts& daemon)
{
    std::vector<SkippedPortStatus> list;
    for (const SkippedPort& port : daemon.skipped_ports())
        list.push_back({.name = port.name,
                        .reason = std::string(port.reason_name()),
                        .error = port.is_fault() ? std::optional(port.error) : std::nullopt});
    return list;
}

CacheStatus describe_caches(const DaemonParts& daemon)
{
    const Resolver& resolver = daemon.resolver;
    CacheStatus status{.paths_per_port_limit = resolver.policy().paths.capacity,
                       .max_age_seconds = to_seconds(resolver.policy().paths.max_age),
                       .addresses = resolver.addresses().cache().answers().size(),
                       .address_lookups = resolver.addresses().cache().lookups().size(),
                       .hosts = resolver.addresses().host_count(),
                       .shared_table = daemon.table.size()};
    for (const auto& [id, port] : resolver.ports())
        status.paths += port.paths().cache().answers().size();
    return status;
}

KernelStatus describe_kernel_service(const DaemonParts& daemon)
{
    const KernelCounts& counts = daemon.dispatcher.kernel_counts();
    return {.enabled = daemon.config.kernel,
            .serving = daemon.kernel.has_value(),
            .answered = counts.answered,
            .refused = counts.refused,
            .left_to_others = counts.left_to_others};
}

Counts count_outcomes(const Stats& stats, bool (*is_wanted)(Cause))
{
    Counts counts;
    for (size_t i = 0; i < cause_count; ++i)
        if (const auto cause = static_cast<Cause>(i); is_wanted(cause))
            counts.by_name.emplace_back(to_string(cause), stats.outcomes.at(i));
    return counts;
}

RequestsStatus describe_requests(const Resolver& resolver)
{
    const Stats& stats = resolver.stats();
    return {.total = sum_of(stats.outcomes),
            .cache_hits = stats.cache_hits,
            .stale_answers = stats.stale_answers,
            .malformed = stats.malformed_requests,
            .waiting = resolver.requests().waiting(),
            .prefetches = resolver.requests().prefetches(),
            .outcomes = count_outcomes(stats, [](Cause cause) { return cause != Cause::pending; })};
}

template <size_t size>
Counts named_counts(const std::array<std::string_view, size>& names,
                    const std::array<uint64_t, size>& values)
{
    Counts counts;
    for (size_t i = 0; i < size; ++i)
        counts.by_name.emplace_back(names.at(i), values.at(i));
    return counts;
}

SavingsStatus describe_savings(const Savings& savings)
{
    return {.answered = named_counts(client_kind_names, savings.answered()),
            .saved = named_counts(client_kind_names, savings.saved()),
            .sent = named_counts(sa::query_names, savings.sent()),
            .net = static_cast<double>(sum_of(savings.answered())) -
                   static_cast<double>(sum_of(savings.sent()))};
}

} // namespace

StatusResult describe_daemon(const DaemonParts& daemon, const StatusCommand& command,
                             const Health& health)
{
    const Resolver& resolver = daemon.resolver;
    StatusResult status{
        .healthy = health.problems.empty(),
        .problems = health.problems,
        .version = IBRESOLVED_VERSION,
        .pid = static_cast<unsigned>(getpid()),
        .uptime_seconds = to_seconds(resolver.now() - daemon.started),
        .skipped_ports = describe_skipped_ports(daemon),
        .cache = describe_caches(daemon),
        .clients = {.connected = daemon.clients.size(), .refused = daemon.clients.refused()},
        .kernel = describe_kernel_service(daemon),
        .librdmacm =
            LibrdmacmStatus{.enabled = daemon.config.server.librdmacm,
                            .strict = resolver.policy().librdmacm.strict,
                            .left_to_kernel = count_outcomes(resolver.stats(), is_left_to_kernel)},
        .requests = describe_requests(resolver),
        .savings = describe_savings(resolver.stats().savings)};
    for (const auto& [id, port] : resolver.ports())
        if (covers(command.ports, port.info().name()))
            status.ports.push_back(describe_port(daemon, port, health.sa.at(id)));
    return status;
}

} // namespace ibr::control

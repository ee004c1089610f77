// SPDX-License-Identifier: MIT
// Lists every metric with its help text.
#include "metrics.hpp"

#include "map_status.hpp"

namespace ibr::control {
namespace {

std::string joined(const std::string& labels, const std::string& more)
{
    return labels.empty() ? more : labels + "," + more;
}

class Page : public MetricsPage {
public:
    using MetricsPage::add;

    void add(const std::string& labels, const Histogram& histogram)
    {
        uint64_t count = 0;
        for (size_t i = 0; i < histogram.counts.size(); ++i) {
            count += histogram.counts.at(i);
            const std::string bound =
                i < Histogram::bounds.size()
                    ? fmt::format("{}", exact_seconds(Histogram::bounds.at(i)))
                    : "+Inf";
            add(joined(labels, label("le", bound)), count, "_bucket");
        }
        add(labels, exact_seconds(histogram.sum), "_sum");
        add(labels, count, "_count");
    }

    template <typename Value>
    void single(std::string_view name, std::string_view help, const Value& value)
    {
        begin(name, help);
        add({}, value);
    }
};

void add_requests(Page& page, const Resolver& resolver)
{
    const Stats& stats = resolver.stats();
    page.begin("requests_total", "Requests that reached the daemon, by outcome.");
    for (size_t i = 0; i < cause_count; ++i)
        if (const auto cause = static_cast<Cause>(i); cause != Cause::pending)
            page.add(label("outcome", to_string(cause)), stats.outcomes.at(i));
    page.single("request_duration_seconds", "How long requests waited for a lookup.",
                stats.latency);
    page.single("requests_waiting", "Requests that wait for a lookup.",
                resolver.requests().waiting());
    page.single("cache_hits_total",
                "Requests answered without waiting. Hits in the shared table are left out.",
                stats.cache_hits);
    page.single("stale_answers_total", "Answers past paths.max_age, given while the SA was down.",
                stats.stale_answers);
    page.single("malformed_requests_total", "Requests that could not be decoded.",
                stats.malformed_requests);
    page.single("dropped_prefetches_total", "Background lookups for which there was no room.",
                stats.dropped_prefetches);
    page.single("peer_answers_total", "Answers sent to peers by the multicast protocol.",
                stats.peer_answers_sent);
    page.single("peer_messages_dropped_total", "Messages from peers that were bad or too many.",
                stats.peer_messages_dropped);
}

void add_savings(Page& page, const Savings& savings)
{
    const auto by_client = [&](std::string_view name, std::string_view help, const auto& counts) {
        page.begin(name, fmt::format("{} Hits in the shared table are left out.", help));
        for (size_t i = 0; i < counts.size(); ++i)
            page.add(label("client", client_kind_names.at(i)), counts.at(i));
    };
    by_client("lookups_answered_total",
              "Paths given, each of which would take one SA query with no daemon.",
              savings.answered());
    by_client("sa_queries_saved_total", "Paths given that took no SA query of their own.",
              savings.saved());
}

void add_ports(Page& page, const Resolver& resolver, const Health& health)
{
    const auto each = [&](std::string_view name, std::string_view help, auto value_of) {
        page.begin(name, help);
        for (const auto& [id, port] : resolver.ports())
            page.add(label("port", port.info().name()), value_of(port));
    };
    const auto each_count = [&](std::string_view name, std::string_view help, auto member) {
        each(name, help, [&](const Port& port) { return port.scheduler().stats().*member; });
    };
    const auto memberships = resolver.memberships();

    each("port_active", "Whether the port is active.",
         [](const Port& port) { return port.info().active; });
    each_count("port_invalidations_total",
               "Port events and changes that invalidated the port's paths.",
               &SaStats::invalidations);
    each("cache_paths", "Cached paths.",
         [](const Port& port) { return port.paths().cache().answers().size(); });
    each("multicast_groups", "Partitions whose multicast group the port has joined.",
         [&](const Port& port) {
             return std::count_if(memberships.begin(), memberships.end(),
                                  [&](const auto& one) { return one.endpoint.port == port.id(); });
         });
    each("sa_up", "Whether the port's SA has just answered.",
         [&](const Port& port) { return health.sa.at(port.id()) == SaHealth::up; });
    each("sa_subscribed", "Whether the port is subscribed to the SA's notices.",
         [](const Port& port) { return port.session().is_subscribed(); });
    each("sa_window", "How many queries may be in flight.",
         [](const Port& port) { return port.scheduler().window(); });
    each("sa_queries_in_flight", "Queries that the SA has yet to answer.",
         [](const Port& port) { return port.scheduler().in_flight(); });
    each("sa_queries_queued", "Queries that wait to be sent.",
         [](const Port& port) { return port.scheduler().queued(); });

    page.begin("sa_queries_total", "Queries sent to the SA, with retries, by kind.");
    for (const auto& [id, port] : resolver.ports())
        for (size_t i = 0; i < sa::query_names.size(); ++i)
            page.add(
                joined(label("port", port.info().name()), label("kind", sa::query_names.at(i))),
                port.scheduler().stats().sent.at(i));
    each_count("sa_timeouts_total", "Queries that got no reply.", &SaStats::timeouts);
    each_count("sa_busy_replies_total", "Replies that said busy.", &SaStats::busy);
    each_count("sa_notices_total", "Ports that the SA said came or went.", &SaStats::notices);
    each_count("sa_table_rows_total", "Paths received in bulk replies.", &SaStats::bulk_rows);
    each_count("sa_query_duration_seconds",
               "How long the SA took to reply, except to bulk queries.", &SaStats::latency);
}

// The reason is free text from elsewhere, so it is in no label.
void add_maps(Page& page, const DaemonParts& daemon)
{
    std::map<std::string, MapStatus> maps; // by label
    for (const auto& [id, port] : daemon.resolver.ports())
        maps.emplace(label("port", port.info().name()), describe_map(daemon, port));
    const auto each = [&](std::string_view name, std::string_view help, auto value_of) {
        page.begin(name, help);
        for (const auto& [port, map] : maps)
            page.add(port, std::invoke(value_of, map));
    };
    const auto each_lease = [&](std::string_view name, std::string_view help, auto member) {
        page.begin(name, help);
        for (const auto& [port, map] : maps)
            if (map.lease)
                page.add(port, (*map.lease).*member);
    };

    each("map_in_use", "Whether the port takes paths from the fabric map.",
         [](const MapStatus& map) { return map.state == to_string(MapState::in_use); });
    page.begin("map_state", "The port's present state, which says why it uses no map.");
    for (const auto& [port, map] : maps)
        page.add(joined(port, label("state", map.state)), 1);
    each_lease("map_generation", "The generation of the port's last lease.",
               &LeaseStatus::generation);
    each_lease("map_lease_age_seconds", "Time since the SA agreed with the port's last lease.",
               &LeaseStatus::age_seconds);
    each("map_hits_total", "Paths taken from the map.", &MapStatus::hits);
    each("map_comparisons_total", "Answers of the SA that were compared with the map.",
         &MapStatus::comparisons);
    each("map_mismatches_total", "Answers of the SA that contradicted the map.",
         &MapStatus::mismatches);
}

} // namespace

std::string metrics(const DaemonParts& daemon, const Health& health)
{
    const Resolver& resolver = daemon.resolver;
    const KernelCounts& kernel = daemon.dispatcher.kernel_counts();
    Page page;
    page.begin("build_info", "The daemon's version.");
    page.add(label("version", IBRESOLVED_VERSION), 1);
    page.single("healthy", "Whether resolve-cli status would succeed.", health.problems.empty());
    page.single("uptime_seconds", "Time since the daemon started.",
                exact_seconds(resolver.now() - daemon.started));

    page.single("clients", "Connected clients.", daemon.clients.size());
    page.single("clients_refused_total", "Clients turned away.", daemon.clients.refused());
    page.single("kernel_serving", "Whether the kernel's lookups are served.",
                daemon.kernel.has_value());
    page.begin("kernel_requests_total", "The kernel's lookups, by result.");
    page.add(label("result", "answered"), kernel.answered);
    page.add(label("result", "refused"), kernel.refused);
    page.add(label("result", "left_to_others"), kernel.left_to_others);

    page.single("cache_paths_limit", "The most paths that a port caches.",
                resolver.policy().paths.capacity);
    page.single("cache_addresses", "Addresses learned from neighbours and peers.",
                resolver.addresses().cache().answers().size());
    page.single("hosts_file_addresses", "Addresses in the hosts file.",
                resolver.addresses().host_count());
    page.single("shared_table_answers", "Answers in the shared table.", daemon.table.size());
    add_requests(page, resolver);
    add_savings(page, resolver.stats().savings);
    add_ports(page, resolver, health);
    if (!daemon.config.map.public_keys.empty())
        add_maps(page, daemon);
    return page.take();
}

} // namespace ibr::control

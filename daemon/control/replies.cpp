// SPDX-License-Identifier: MIT
#include "replies.hpp"

#include <nlohmann/json.hpp>

#include <numeric>

namespace ibr::control::reply {
namespace {

using Json = nlohmann::ordered_json;
using ibr::to_string;

std::string line(std::string_view kind, const Json& body)
{
    return fmt::format("{{\"{}\":{}}}\n", kind,
                       body.dump(-1, ' ', true, Json::error_handler_t::replace));
}

double seconds(Duration duration)
{
    return static_cast<double>(std::chrono::round<std::chrono::microseconds>(duration).count()) /
           1e6;
}

Json news(std::string_view type)
{
    return {{"type", type}, {"time", seconds(std::chrono::system_clock::now().time_since_epoch())}};
}

void add_outcome(Json& json, const Resolver& resolver, const Request& request,
                 const Outcome& outcome)
{
    const bool has_port = outcome.endpoint && resolver.ports().contains(outcome.endpoint->port);
    const bool has_path = outcome && !request.gid_only;
    json["destination"] = destination_text(request);
    json["port"] =
        has_port ? Json(resolver.ports().at(outcome.endpoint->port).info().name()) : Json();
    json["outcome"] = to_string(outcome.cause);
    json["cached"] = outcome && !outcome.id;
    json["stale"] = outcome.stale;
    json["age_seconds"] = has_path ? Json(seconds(outcome.age)) : Json();
    json["elapsed_seconds"] = seconds(outcome.elapsed);
    json["path"] = has_path ? path_json<Json>(outcome.path) : Json();
}

// What the query names besides its source.
Json query_json(const PathQuery& query)
{
    static const Json unconstrained = path_json<Json>({.reversible = true});
    Json fields = path_json<Json>(query);
    Json json = Json::object();
    for (const auto& field : fields.items())
        if (field.key() != "sgid" && (field.value() != unconstrained.at(field.key()) ||
                                      (field.key() == "qos_class" && query.has_qos_class)))
            json[field.key()] = std::move(field.value());
    return json;
}

std::string_view notices_state(const Resolver& resolver, const Port& port)
{
    if (!resolver.policy().sa.notices)
        return "off";
    if (!port.info().has_reports)
        return "unavailable";
    return port.session().is_subscribed() ? "subscribed" : "not_subscribed";
}

std::string_view bulk_state(const Resolver& resolver, const Port& port)
{
    if (!resolver.policy().sa.bulk)
        return "off";
    return port.paths().bulk().is_ignored() ? "ignored" : "on";
}

Json sa_json(const Resolver& resolver, const Port& port, SaHealth health)
{
    constexpr std::array states = {"unknown", "up", "down"};
    const SaScheduler& scheduler = port.scheduler();
    const SaStats& stats = scheduler.stats();
    const auto latency = scheduler.latency();
    const auto qos = port.session().supports_qos();
    const Time heard = scheduler.last_heard();
    return {
        {"state", states.at(static_cast<size_t>(health))},
        {"latency_seconds", latency ? Json(seconds(*latency)) : Json()},
        {"silent_seconds", heard == Time::min() ? Json() : Json(seconds(resolver.now() - heard))},
        {"supports_qos", qos ? Json(*qos) : Json()},
        {"notices", notices_state(resolver, port)},
        {"bulk", bulk_state(resolver, port)},
        {"window", scheduler.window()},
        {"in_flight", scheduler.in_flight()},
        {"queued", scheduler.queued()},
        {"queries", std::accumulate(stats.sent.begin(), stats.sent.end(), uint64_t{0})},
        {"timeouts", stats.timeouts},
        {"busy", stats.busy},
    };
}

Json port_json(const Resolver& resolver, const Port& port, SaHealth health)
{
    const PortInfo& info = port.info();
    Json pkeys = Json::array();
    for (const Pkey pkey : info.pkeys)
        if (pkey)
            pkeys.push_back(to_string(pkey));
    Json groups = Json::array();
    for (const Membership& membership : resolver.memberships())
        if (membership.endpoint.port == port.id())
            groups.push_back({{"mgid", to_string(membership.group.dgid)},
                              {"mlid", raw(membership.group.dlid)},
                              {"pkey", to_string(membership.group.pkey)}});
    return {
        {"name", info.name()},
        {"active", info.active},
        {"gid", to_string(info.gid())},
        {"lid", raw(info.lid)},
        {"lmc", info.lmc},
        {"sm_lid", raw(info.sm_lid)},
        {"rate_gbps", rate_mbps(info.rate) / 1000.0},
        {"pkeys", pkeys},
        {"verbs", info.has_verbs},
        {"multicast_groups", groups},
        {"paths", port.paths().cache().answers().size()},
        {"lookups", port.paths().cache().lookups().size()},
        {"sa", sa_json(resolver, port, health)},
    };
}

Json skipped_ports_json(const DaemonParts& daemon)
{
    Json list = Json::array();
    for (const SkippedPort& port : daemon.skipped_ports())
        list.push_back({{"name", port.name},
                        {"reason", port.reason_name()},
                        {"error", port.is_fault() ? Json(port.error) : Json()}});
    return list;
}

Json requests_json(const Resolver& resolver)
{
    const Stats& stats = resolver.stats();
    Json outcomes;
    for (size_t i = 0; i < cause_count; ++i)
        if (const auto cause = static_cast<Cause>(i); cause != Cause::pending)
            outcomes[std::string(to_string(cause))] = stats.outcomes.at(i);
    return {
        {"total", std::accumulate(stats.outcomes.begin(), stats.outcomes.end(), uint64_t{0})},
        {"cache_hits", stats.cache_hits},
        {"stale_answers", stats.stale_answers},
        {"malformed", stats.malformed_requests},
        {"waiting", resolver.requests().waiting()},
        {"prefetches", resolver.requests().prefetches()},
        {"outcomes", outcomes},
    };
}

Json librdmacm_json(const DaemonParts& daemon)
{
    const Resolver& resolver = daemon.resolver;
    Json reasons;
    for (size_t i = 0; i < cause_count; ++i)
        if (const auto cause = static_cast<Cause>(i); is_left_to_kernel(cause))
            reasons[std::string(to_string(cause))] = resolver.stats().outcomes.at(i);
    return {{"enabled", daemon.config.server.librdmacm},
            {"strict", resolver.policy().librdmacm.strict},
            {"left_to_kernel", reasons}};
}

} // namespace

std::string error(const Refusal& refusal)
{
    return line("error", {{"code", refusal.code()}, {"message", printable(refusal.what())}});
}

std::string done()
{
    return line("result", Json::object());
}

std::string status(const DaemonParts& daemon, const Command& command, const Health& health)
{
    const Resolver& resolver = daemon.resolver;
    Json ports = Json::array();
    size_t paths = 0;
    for (const auto& [id, port] : resolver.ports()) {
        paths += port.paths().cache().answers().size();
        if (command.covers(port.info().name()))
            ports.push_back(port_json(resolver, port, health.sa.at(id)));
    }
    const auto& kernel = daemon.kernel;
    return line("result",
                {
                    {"healthy", health.problems.empty()},
                    {"problems", health.problems},
                    {"version", IBRESOLVED_VERSION},
                    {"pid", getpid()},
                    {"uptime_seconds", seconds(resolver.now() - daemon.started)},
                    {"ports", ports},
                    {"skipped_ports", skipped_ports_json(daemon)},
                    {"cache",
                     {{"paths", paths},
                      {"paths_per_port_limit", resolver.policy().paths.capacity},
                      {"max_age_seconds", seconds(resolver.policy().paths.max_age)},
                      {"addresses", resolver.addresses().cache().answers().size()},
                      {"address_lookups", resolver.addresses().cache().lookups().size()},
                      {"hosts", resolver.addresses().host_count()},
                      {"shared_table", daemon.table.size()}}},
                    {"clients",
                     {{"connected", daemon.clients.size()}, {"refused", daemon.clients.refused()}}},
                    {"kernel",
                     {{"enabled", daemon.config.kernel},
                      {"serving", kernel.has_value()},
                      {"answered", kernel ? kernel->answered() : 0},
                      {"refused", kernel ? kernel->refused() : 0},
                      {"left_to_others", kernel ? kernel->left_to_others() : 0}}},
                    {"librdmacm", librdmacm_json(daemon)},
                    {"requests", requests_json(resolver)},
                });
}

std::string metrics(const std::string& text)
{
    return line("result", {{"text", text}});
}

std::string explained(const Resolver& resolver, const Request& request, const Outcome& outcome,
                      const std::optional<Diagnosis>& diagnosis,
                      const std::optional<LibrdmacmVerdict>& verdict)
{
    Json json;
    add_outcome(json, resolver, request, outcome);
    json["steps"] = Json::array();
    for (const TraceStep& step : outcome.trace)
        json["steps"].push_back({{"stage", step.stage},
                                 {"text", printable(step.text)},
                                 {"at_seconds", seconds(step.elapsed)}});
    json["diagnosis"] = nullptr;
    if (diagnosis)
        json["diagnosis"] = {{"code", diagnosis->code},
                             {"message", diagnosis->message},
                             {"checks", diagnosis->checks}};
    json["librdmacm"] = nullptr;
    if (verdict)
        json["librdmacm"] = {{"code", verdict->code}, {"message", verdict->message}};
    return line("result", json);
}

std::string flushed(const Resolver::Flushed& flushed)
{
    return line("result", {{"paths", flushed.paths}, {"addresses", flushed.addresses}});
}

std::string verified(const Tally& tally)
{
    Json causes = Json::object();
    for (const auto& [cause, count] : tally.unchecked)
        causes[std::string(to_string(cause))] = count;
    return line("result", {{"total", tally.total},
                           {"same", tally.same},
                           {"changed", tally.changed},
                           {"gone", tally.gone},
                           {"unchecked", tally.total - tally.same - tally.changed - tally.gone},
                           {"unchecked_causes", causes}});
}

std::string reloaded(const std::string& error, const config::Warnings& warnings)
{
    return line("result", {{"reloaded", error.empty()},
                           {"problem", error.empty() ? Json() : Json(error)},
                           {"warnings", warnings}});
}

std::string log_level(LogLevel level)
{
    return line("result", {{"level", to_string(level)}});
}

std::string cached_path(const Resolver& resolver, const Port& port, const PathQuery& query,
                        const PathCache::Entry& entry)
{
    const Duration age = resolver.now() - entry.learned;
    Json json;
    json["type"] = "path";
    json["port"] = port.info().name();
    json["origin"] = to_string(entry.origin);
    json["age_seconds"] = seconds(age);
    json["expired"] = age >= resolver.policy().paths.max_age;
    json["query"] = query_json(query);
    json["path"] = path_json<Json>(entry.value);
    return line("item", json);
}

std::string cached_address(const Resolver& resolver, const Endpoint& endpoint,
                           const Address& address, const AddressCache::Entry& entry)
{
    const Duration age = resolver.now() - entry.learned;
    return line("item", {{"type", "address"},
                         {"port", resolver.ports().at(endpoint.id.port).info().name()},
                         {"origin", to_string(entry.origin)},
                         {"age_seconds", seconds(age)},
                         {"expired", age >= resolver.policy().addresses.max_age},
                         {"address", to_string(address)},
                         {"pkey", to_string(endpoint.pkey)},
                         {"gid", to_string(entry.value)}});
}

std::string progress(size_t done, size_t total)
{
    return line("item", {{"type", "progress"}, {"done", done}, {"total", total}});
}

std::string difference(const std::string& port, const Path& cached, const Outcome& said)
{
    return line("item", {{"type", said ? "changed" : "gone"},
                         {"port", port},
                         {"fields", said ? Json(differences(cached, said.path)) : Json::array()},
                         {"cached", path_json<Json>(cached)},
                         {"sa", said ? path_json<Json>(said.path) : Json()}});
}

std::string monitoring()
{
    return line("item", news("start"));
}

std::string request(const Resolver& resolver, const Request& request, const Outcome& outcome)
{
    Json json = news("request");
    json["from"] = request.owner == Owner::kernel ? "kernel" : "client";
    json["left_to_kernel"] = is_left_to_kernel(outcome.cause);
    add_outcome(json, resolver, request, outcome);
    return line("item", json);
}

std::string event(const Event& event)
{
    Json json = news("event");
    json["level"] = to_string(event.level);
    json["port"] = event.port.empty() ? Json() : Json(event.port);
    json["text"] = printable(event.text);
    return line("item", json);
}

std::string lost(uint64_t count)
{
    Json json = news("lost");
    json["count"] = count;
    return line("item", json);
}

} // namespace ibr::control::reply

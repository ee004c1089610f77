// SPDX-License-Identifier: MIT
// Makes the tool's calls to libibresolve.
#include "library.hpp"

#include "local_ports.hpp"

#include <map>
#include <numeric>

namespace ibr::cli {
namespace {

// This bounds the memory for a long list. One batch is far more than the daemon needs to see before
// it sends a bulk query.
constexpr size_t batch_size = 32'768;

ibresolve_addr to_addr(const std::string& text)
{
    ibresolve_addr addr{};
    const control::End end = control::parse_end(text).value_or(control::End{});
    if (const auto* gid = std::get_if<Gid>(&end)) {
        addr.type = IBRESOLVE_ADDR_GID;
        gid->store(&addr.u.gid);
    } else if (const auto* lid = std::get_if<Lid>(&end)) {
        addr.type = IBRESOLVE_ADDR_LID;
        addr.u.lid = raw(*lid);
    } else if (end != control::End{}) {
        // The name goes as it was typed, because case may matter to ibacm.
        ibresolve_parse_addr(&addr, IBRESOLVE_ADDR_NONE, text.c_str());
    }
    return addr;
}

std::string to_text(const ibresolve_addr& addr)
{
    switch (addr.type) {
    case IBRESOLVE_ADDR_NAME:
        return printable(addr.u.name);
    case IBRESOLVE_ADDR_IPV4:
        return to_string(Address::ipv4(&addr.u));
    case IBRESOLVE_ADDR_IPV6:
        return to_string(Address::ipv6(&addr.u));
    default:
        return {};
    }
}

bool is_unanswered(const ibresolve_result& result)
{
    return result.error != 0 && result.error != EPROTO && result.acm_status < 0;
}

} // namespace

Library::Library(const Options& options)
    : daemon_name_(options.server.empty() ? options.runtime_dir : options.server),
      source_(to_addr(options.source)),
      has_hint_(!options.port.empty() || !options.pkey.empty() || !options.service_id.empty())
{
    const auto pkey = static_cast<uint16_t>(parse_number(options.pkey, UINT16_MAX).value_or(0));
    Path hint{.service_id = parse_number(options.service_id, UINT64_MAX).value_or(0),
              .pkey = {pkey}};
    if (!options.port.empty()) {
        const ChosenPort port = choose_port(options.port, hint.pkey);
        hint.sgid = port.gid;
        hint.pkey = port.pkey;
    }
    hint_ = hint.to_wire();

    // The slash tells a folder from a host.
    const std::string where = options.server.empty() ? daemon_name_ + "/" : daemon_name_;
    ibresolve* opened = nullptr;
    const int error = ibresolve_open(&opened, where.c_str());
    if (error == EINVAL)
        throw Failure(Exit::usage, "usage",
                      daemon_name_ + " is not HOST, HOST:PORT or a socket's path");
    if (error != 0)
        give_up(error);
    handle_.reset(opened);
    ibresolve_set_timeout(opened, static_cast<int>(options.timeout.count()));
}

void Library::give_up(int error) const
{
    throw Failure(
        Exit::unreachable, "unreachable",
        fmt::format("cannot ask the daemon at {}: {}", daemon_name_, ibresolve_strerror(error)));
}

ibresolve_request Library::request_for(const std::string& destination, uint32_t flags) const
{
    return {.destination = to_addr(destination), .source = source_, .hint = hint(), .flags = flags};
}

Answer Library::ask(const ibresolve_request& request)
{
    ibresolve_result result{};
    const auto start = std::chrono::steady_clock::now();
    ibresolve_path(handle(), &request, &result);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (is_unanswered(result))
        give_up(result.error);
    return {.problem = problem_of(request, result),
            .path = Path::from_wire(result.route.path),
            .record = result.route.path,
            .source = to_text(result.source),
            .from_table = (result.flags & IBRESOLVE_RESULT_FROM_TABLE) != 0,
            .seconds = elapsed.count()};
}

Answer Library::resolve(const std::string& destination, uint32_t flags)
{
    return ask(request_for(destination, flags));
}

// The query names a LID only if the user did. If the LID has changed, a query that named it would
// get "no path" in place of the new one.
Answer Library::ask_sa(const std::string& destination, const Path& earlier)
{
    Path ends{.sgid = earlier.sgid,
              .service_id = be64toh(hint_.service_id),
              .reversible = true,
              .pkey = earlier.pkey};
    if (to_addr(destination).type == IBRESOLVE_ADDR_LID)
        ends.dlid = earlier.dlid;
    else
        ends.dgid = earlier.dgid;
    if (source_.type == IBRESOLVE_ADDR_LID)
        ends.slid = earlier.slid;
    const ibv_path_record record = ends.to_wire();
    return ask({.hint = &record, .flags = IBRESOLVE_QUERY_SA});
}

void Library::resolve_all(std::span<const Target> targets, const Done& done)
{
    std::vector<size_t> wanted(targets.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    while (!wanted.empty()) {
        std::map<size_t, Problem> timed_out;
        bool has_progressed = false;
        resolve_once(targets, wanted, [&](size_t i, const std::optional<Problem>& problem) {
            has_progressed = has_progressed || !problem;
            if (problem && problem->code == timed_out_code)
                timed_out.emplace(i, *problem);
            else
                done(i, problem);
        });
        wanted.clear();
        for (const auto& [i, problem] : timed_out) {
            if (has_progressed)
                wanted.push_back(i);
            else
                done(i, problem);
        }
    }
}

void Library::resolve_once(std::span<const Target> targets, std::span<const size_t> wanted,
                           const Done& done)
{
    for (size_t first = 0; first < wanted.size(); first += batch_size) {
        const size_t count = std::min(batch_size, wanted.size() - first);
        std::vector<ibresolve_request> requests(count);
        std::vector<ibresolve_result> results(count);
        for (size_t i = 0; i < count; ++i) {
            const Target& target = targets[wanted[first + i]];
            requests[i] = request_for(target.destination, IBRESOLVE_WARM);
            if (target.hint)
                requests[i].hint = target.hint;
        }

        int lost_daemon = 0;
        auto finished = [&](size_t i) {
            if (is_unanswered(results[i]))
                lost_daemon = results[i].error;
            else
                done(wanted[first + i], problem_of(requests[i], results[i]));
            return lost_daemon;
        };
        const auto progress = [](void* context, size_t i) {
            return (*static_cast<decltype(finished)*>(context))(i);
        };
        ibresolve_batch(handle(), requests.data(), results.data(), count, progress, &finished);
        if (lost_daemon != 0)
            give_up(lost_daemon);
    }
}

std::vector<EndpointInfo> Library::endpoints()
{
    std::vector<EndpointInfo> list;
    for (unsigned index = 1;; ++index) {
        ibresolve_endpoint* found = nullptr;
        const int error = ibresolve_get_endpoint(handle(), index, &found);
        if (error == ENOENT)
            return list;
        if (error != 0)
            give_up(error);
        const std::unique_ptr<ibresolve_endpoint, void (*)(void*)> endpoint(found, std::free);
        list.push_back({.name = {{index, Guid{found->device_guid}, found->port, {found->pkey}}},
                        .provider = printable(found->provider)});
        for (const char* address : std::span(found->addresses, found->address_count))
            list.back().addresses.push_back(printable(address));
    }
}

Counters Library::counters(unsigned endpoint)
{
    std::array<uint64_t, IBRESOLVE_COUNTER_ROUTE_CACHE + 1> values{};
    size_t count = values.size();
    // An endpoint may have gone since it was listed.
    if (const int error = ibresolve_counters(handle(), endpoint, values.data(), &count);
        error != 0 && error != ENOENT)
        give_up(error);
    return {values[0], values[1], values[2], values[3], values[4], values[5], values[6]};
}

} // namespace ibr::cli

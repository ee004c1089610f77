// SPDX-License-Identifier: MIT
// Decides when to ask the daemon for a route, and in which order the entries are returned.
#include "addrinfo.hpp"

#include "entries.hpp"
#include "host_lookup.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace ibr::client {
namespace {

// Older headers lack RAI_DNS. It asks for the system resolver, which we use anyway.
constexpr int rai_dns = 0x20;
// This flag is private to librdmacm, whose rdma_resolve_route() sets it.
constexpr int rai_route_only = 0x0100'0000;
constexpr int active_flags = RAI_NUMERICHOST | RAI_NOROUTE | RAI_FAMILY | rai_dns | rai_route_only;

// After a timeout, lookups skip the daemon. Once a second, one of them probes it for 50 ms.
constexpr std::chrono::seconds probe_interval{1};
constexpr std::chrono::milliseconds probe_timeout{50};

// A daemon that is running answers from its cache in microseconds.
constexpr std::chrono::milliseconds cache_timeout{5};

constexpr rdma_addrinfo no_hints{};

// librdmacm makes the same test, but does not export the result.
bool kernel_has_af_ib(const Librdmacm& stock)
{
    rdma_cm_id* id = nullptr;
    if (stock.create_id(nullptr, &id, nullptr, RDMA_PS_IB) != 0)
        return false;
    SocketAddress any{.ib = {.sib_family = AF_IB}};
    set_service_id(any.ib, RDMA_PS_TCP, 0);
    const bool bound = stock.bind_addr(id, &any.any) == 0;
    stock.destroy_id(id);
    return bound;
}

} // namespace

AddrInfo::AddrInfo(Client& client, Program program) : client_(client), program_(program)
{
    const char* order = secure_getenv("IBRESOLVE_AF_IB");
    if (!order)
        return;
    if (strcasecmp(order, "first") == 0)
        order_ = Order::first;
    else if (strcasecmp(order, "last") == 0)
        order_ = Order::last;
    else if (strcasecmp(order, "off") == 0)
        order_ = Order::off;
}

int AddrInfo::get(const Librdmacm& stock, const char* node, const char* service,
                  const rdma_addrinfo* hints, rdma_addrinfo** result)
{
    if (hints ? (hints->ai_flags & ~active_flags) != 0 : !node && !service)
        return stock.getaddrinfo(node, service, hints, result);
    if (support_.load(std::memory_order_acquire) == Support::unknown) [[unlikely]] {
        if (const int error = start_librdmacm(stock))
            return error;
    }
    rdma_addrinfo* entry = nullptr;
    if (const int error = make_entry(node, service, hints, entry))
        return error;
    *result = entry;

    const rdma_addrinfo& wanted = hints ? *hints : no_hints;
    ibv_path_record hint;
    ibresolve_result found;
    const PathQuery query = query_for(*entry, wanted, hint);
    const bool route_only = (wanted.ai_flags & rai_route_only) != 0;
    if ((!query.destination.bytes && !query.hint) ||
        !(route_only ? find_cached_route(query, found) : find_route(query, found)))
        return 0;
    const uint32_t notes = std::exchange(found.route.flags, found.route.flags & ~acm::notes);
    if (!add_route(*entry, found) || route_only)
        return 0;
    const Order order = order_for(*entry, wanted, notes);
    rdma_addrinfo* ib_entry = order == Order::off ? nullptr : make_ib_entry(*entry);
    if (ib_entry && order == Order::first) {
        ib_entry->ai_next = entry;
        *result = ib_entry;
    } else {
        entry->ai_next = ib_entry;
    }
    return 0;
}

// A program learns that there is no RDMA device when librdmacm fails to start, so we start it too.
// An empty passive lookup does that, and does not make librdmacm connect to the daemon.
int AddrInfo::start_librdmacm(const Librdmacm& stock)
{
    const DeferCancellation guard;
    const rdma_addrinfo passive{.ai_flags = RAI_PASSIVE};
    rdma_addrinfo* nothing = nullptr;
    if (const int error = stock.getaddrinfo(nullptr, nullptr, &passive, &nothing))
        return error;
    free_entry(nothing);
    support_.store(kernel_has_af_ib(stock) ? Support::af_ib : Support::ip_only);
    return 0;
}

bool AddrInfo::find_route(const PathQuery& query, ibresolve_result& result)
{
    if (client_.find_in_table(query, result))
        return true;
    const Time deadline = client_.deadline();
    if (is_backing_off())
        return false;
    if (client_.ask_daemon(query, result, deadline) == ETIMEDOUT && result.acm_status == no_status)
        next_probe_.store((now() + probe_interval).count());
    return result.error == 0;
}

// This serves rdma_resolve_route(), which must return at once. If it gets no route, the kernel
// looks the path up in the background, and with every field of the query.
bool AddrInfo::find_cached_route(PathQuery query, ibresolve_result& result)
{
    if (client_.find_in_table(query, result))
        return true;
    // A shared table shows that the daemon is ibresolved. We do not ask ibacm, whose path may
    // differ from the kernel's, and which can die of SIGPIPE if we leave before its reply.
    const Time time = now();
    if (!client_.has_table() || time.count() < next_cache_request_.load())
        return false;
    query.flags = IBRESOLVE_NODELAY;
    if (client_.ask_daemon(query, result, time + cache_timeout) == ETIMEDOUT &&
        result.acm_status == no_status)
        next_cache_request_.store((now() + probe_interval).count());
    return result.error == 0 && (result.route.flags & acm::note_exact) != 0;
}

// Only a hung daemon needs a back-off. If the daemon is absent, connecting fails at once.
bool AddrInfo::is_backing_off()
{
    Time::rep due = next_probe_.load();
    if (due == 0)
        return false;
    const Time time = now();
    if (time.count() < due ||
        !next_probe_.compare_exchange_strong(due, (time + probe_interval).count()))
        return true;
    bool ibresolved = false;
    if (client_.probe(ibresolved, std::min(time + probe_timeout, client_.deadline())) == ETIMEDOUT)
        return true;
    next_probe_.store(0);
    return false;
}

// Most programs use the first entry alone. With an AF_IB one they lose a type of service that they
// set later, and are rejected by their peer unless they know to send ai_connect.
AddrInfo::Order AddrInfo::order_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints,
                                    uint32_t notes) const
{
    if (support_.load(std::memory_order_relaxed) != Support::af_ib)
        return Order::off;
    // Here there is no IP entry to prefer, and only the added AF_IB entry has the source.
    if (entry.ai_family == AF_IB)
        return Order::first;
    if (order_ != Order::automatic)
        return order_;
    const bool prefers_ip = hints.ai_family == AF_INET || hints.ai_family == AF_INET6 ||
                            (notes & acm::note_qos) != 0 ||
                            (program_ == Program::unmodified && (notes & acm::note_ipoib) != 0);
    return prefers_ip ? Order::last : Order::first;
}

} // namespace ibr::client

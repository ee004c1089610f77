// SPDX-License-Identifier: MIT
// What a client asks of the core, and what it gets.
#pragma once

#include "local_node.hpp"

namespace ibr {

using Time = std::chrono::steady_clock::time_point;

enum class RequestId : uint64_t {};

// The unit of fairness in the queues: one connection, the kernel, or the daemon itself.
enum class Owner : uint64_t { daemon, kernel, first_client };

// The kind of caller decides what it means that a request leaves a field out.
enum class Caller : uint8_t {
    acm,    // ib_acme, libibresolve and the like: the SA may choose the field's value
    kernel, // leaves nothing out
    // These two ask in the place of the kernel's rdma_cm, which would have sent the field.
    librdmacm, // never sends a service ID, a type of service or the P_Key of an AF_IB address
    shim,      // sends the service ID only if it knows both that and the type of service
};

constexpr bool stands_in_for_kernel(Caller caller)
{
    return caller == Caller::librdmacm || caller == Caller::shim;
}

// The kernel waits two seconds for us, and then asks the SA itself.
inline constexpr std::chrono::seconds kernel_timeout{1};

struct Request {
    enum class Mode : uint8_t {
        normal,
        nodelay,  // answer from the cache or fail, and start the lookup
        query_sa, // accept only what the SA says after this request was made
    };

    std::optional<Address> source;
    std::optional<Address> destination;
    PathQuery hint;
    std::optional<PortId> port; // the kernel names a port or an interface instead of a source
    int interface = 0;

    Caller caller = Caller::acm;
    bool from_other_namespace = false;
    // The shim of release 0.1.0 asks as an ACM client, and leaves out its program's P_Key.
    bool may_be_old_shim = false;

    Mode mode = Mode::normal;
    bool rails_only = false;    // stop at the list of a name's rails
    bool gid_only = false;      // stop at the destination's GID
    bool any_partition = false; // name no P_Key, to tell a forbidden path from an absent port
    bool trace = false;
    Owner owner = Owner::daemon;
    Duration timeout = Duration::max(); // can only shorten the policy's
};

// Why a request has no answer.
enum class Cause : uint8_t {
    none,
    pending, // never the outcome of a request
    no_port,
    port_down,
    no_source,
    no_partition,
    unknown_address,
    no_path,
    not_cached,
    sa_down,
    sa_timeout,
    sa_refused,
    deadline,
    overloaded,
    // The rest are not failures. The program goes on to the kernel, which asks with every field.
    qos_enabled,
    qos_unknown,
    several_partitions,
    other_namespace,
    sa_slow,
    wait_limit,
    routed,
};
inline constexpr size_t cause_count = static_cast<size_t>(Cause::routed) + 1;

constexpr bool is_left_to_kernel(Cause cause)
{
    return cause >= Cause::qos_enabled;
}

// A stable word for logs, JSON and metrics.
std::string_view to_string(Cause cause);

struct TraceStep {
    std::string_view stage; // name, source, endpoint, address, map or path
    std::string text;
    Duration elapsed{};
    bool settled = true;  // false if the request then waited
    unsigned attempt = 0; // a request may try several ports in turn
};

// An endpoint of ours, and an address or a name that a host has there.
struct Rail {
    EndpointId endpoint;
    Address address;

    bool operator==(const Rail&) const = default;
};

struct Outcome {
    Cause cause = Cause::none;
    Path path; // on failure, its dgid is set if the address was resolved
    std::optional<Address> chosen_source;
    std::optional<Address> ip_of_name; // what the system resolver gave for the destination
    std::optional<EndpointId> endpoint;
    // Why the kernel might get another path if librdmacm had made this request. It is set for every
    // caller.
    Cause omission = Cause::none;

    std::optional<RequestId> id; // empty if the request did not wait
    bool stale = false;
    Duration age{};
    Duration elapsed{};
    std::vector<TraceStep> trace;
    std::vector<Rail> rails; // only for Request::rails_only

    // The shared table may hold this answer until then, unless an invalidation covers it sooner.
    Time good_until{};

    explicit operator bool() const { return cause == Cause::none; }
};

// Who waits for a lookup, and how fresh its answer must be.
struct LookupOptions {
    RequestId waiter{};
    Owner owner = Owner::daemon;
    Time since{};            // an answer learned since then is fresh enough, whatever its age
    bool only_since = false; // an older answer will not do
    bool background = false; // this is a prefetch, so no client waits
};

// The result of one stage of a request.
template <typename Value>
struct StageResult {
    Cause cause = Cause::none;
    Value value{};
    Origin origin{};
    Time learned{};
    Time good_until = Time::max();
    bool stale = false;
    bool merged = false; // it is pending, and another request waits for the same lookup
};

} // namespace ibr

// SPDX-License-Identifier: MIT
// Applies the core's rules for librdmacm to an outcome that another caller got.
#include "librdmacm_verdict.hpp"

namespace ibr::control {
namespace {

LibrdmacmVerdict left_to_kernel(Cause cause, std::string_view reason)
{
    return {std::string(to_string(cause)),
            fmt::format("Stock librdmacm is left to ask the kernel, because {}.", reason)};
}

} // namespace

std::optional<LibrdmacmVerdict> judge_for_librdmacm(const DaemonParts& daemon,
                                                    ClientLocation client, const Outcome& outcome)
{
    const Resolver& resolver = daemon.resolver;
    const LibrdmacmPolicy& policy = resolver.policy().librdmacm;
    if (!daemon.config.server.librdmacm)
        return LibrdmacmVerdict{"hidden", "Stock librdmacm does not see the daemon and asks the "
                                          "kernel, because server.librdmacm is false."};
    if (policy.strict) {
        if (outcome && outcome.omission == Cause::no_path)
            return left_to_kernel(outcome.omission, "the first port has no path there. A program "
                                                    "must bind to an address of the right port");
        if (client != ClientLocation::here)
            return left_to_kernel(Cause::other_namespace,
                                  "this network namespace is not the daemon's");
        if (outcome.omission == Cause::several_partitions)
            return left_to_kernel(outcome.omission, "the port is in several partitions, and "
                                                    "librdmacm sends a GID without its P_Key");
        if (outcome.omission == Cause::qos_enabled)
            return left_to_kernel(outcome.omission,
                                  "the path may depend on the service ID and the "
                                  "type of service, which librdmacm does not send");
        if (outcome.omission == Cause::routed)
            return left_to_kernel(outcome.omission,
                                  "the path goes through a router, and the kernel "
                                  "may get more than one record for it");
        if (outcome.omission == Cause::qos_unknown)
            return left_to_kernel(outcome.omission, "the SA has not yet said whether QoS is on");

        const bool has_waited = outcome.id.has_value();
        const auto port = resolver.ports().find(outcome.endpoint.value_or(EndpointId{}).port);
        if (has_waited && port != resolver.ports().end() &&
            port->second.is_sa_slow(policy.route_wait))
            return left_to_kernel(Cause::sa_slow, "the path was not cached and the SA is slow");
        if (has_waited && outcome.elapsed > policy.route_wait)
            return left_to_kernel(Cause::wait_limit, "the lookup took longer than "
                                                     "librdmacm.route_wait");
    }
    if (!outcome)
        return std::nullopt;
    return LibrdmacmVerdict{"answered", "Stock librdmacm is answered too."};
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The words of each diagnosis.
#include "diagnoses.hpp"

namespace ibr::control {
namespace {

constexpr char membership_check[] =
    "that one of the two ports is a full member: two limited members cannot talk to each other";

} // namespace

Diagnosis diagnose(Cause cause)
{
    const std::string sm_check = "that a subnet manager runs and is master (sminfo), and its log";
    switch (cause) {
    case Cause::no_port:
        return {"no_port",
                "This node has no InfiniBand port with a partition.",
                {"that ibstat lists a port whose link layer is InfiniBand",
                 "that ib_umad is loaded and the daemon may open /dev/infiniband/umad*"}};
    case Cause::port_down:
        return {"port_down",
                "The source port is not active.",
                {"its cable, if ibstat says Down", "the subnet manager, if it says Initializing"}};
    case Cause::no_source:
        return {"no_source",
                "No InfiniBand endpoint has the source address, whether given or taken from the "
                "routing table.",
                {"that 'ip route get DESTINATION' names an IPoIB interface",
                 "the addresses that 'resolve-cli endpoints' lists"}};
    case Cause::no_partition:
        return {"no_partition",
                "The source port is not a member of that partition.",
                {"the P_Keys that 'resolve-cli status' lists",
                 "the subnet manager's partition configuration"}};
    case Cause::unknown_address:
        return {"unknown_address",
                "Neither the hosts file, the neighbour table nor any peer knows that address.",
                {"its spelling, and that the host is up",
                 "that it answers a ping over IPoIB, or else is in addresses.hosts_file",
                 "for a name, that 'getent hosts NAME' gives its IPoIB address"}};
    case Cause::sa_down:
        return {"sa_down", "The SA does not answer at all.", {sm_check}};
    case Cause::sa_timeout:
        return {"sa_timeout",
                "The SA answers other queries but not this one; it may be overloaded.",
                {"the SA's latency and timeouts in 'resolve-cli status'", sm_check}};
    case Cause::sa_refused:
        return {"sa_refused",
                "The SA refused the query, stayed busy, or gave a record that makes no sense.",
                {"the subnet manager's log and load"}};
    case Cause::deadline:
        return {"deadline",
                "The last step above did not finish within server.timeout, or would not have.",
                {"if that is the path, 'resolve-cli status' and " + sm_check,
                 "if it is the name, the name servers; if the address, that the host is up"}};
    case Cause::overloaded:
        return {"overloaded",
                "The daemon has too many requests waiting.",
                {"'resolve-cli status', and 'resolve-cli monitor' for what is being asked"}};
    case Cause::none:
    case Cause::pending:
    case Cause::not_cached:
    case Cause::no_path:
    case Cause::qos_enabled:
    case Cause::qos_unknown:
    case Cause::several_partitions:
    case Cause::other_namespace:
    case Cause::sa_slow:
    case Cause::wait_limit:
    case Cause::routed:
        break;
    }
    return {"no_path",
            "The SA has no such path.",
            {"that the destination's port is active and in this partition"}};
}

Diagnosis diagnose_no_path(uint16_t partition, const Outcome& in_any_partition)
{
    if (in_any_partition.cause == Cause::no_path)
        return {"absent_or_isolated",
                "The SA has no path there in any partition: the port is absent, or shares no "
                "usable partition with this one.",
                {"that the port is active (ibstat on that host), and that its GID is right",
                 "if it is active, the subnet manager's partitions, and " +
                     std::string(membership_check)}};
    if (!in_any_partition)
        return diagnose(Cause::no_path);
    const Path& path = in_any_partition.path;
    if (path.pkey.partition() == partition)
        return {"recent_failure",
                "The SA had no such path a moment ago, but has one now.",
                {"again, once paths.failure_age has passed, or with --no-cache"}};
    return diagnose_partition(partition, path);
}

Diagnosis diagnose_partition(uint16_t partition, const Path& path)
{
    return {"partition",
            fmt::format("The {} is there, at LID {}, and P_Key {} reaches it, but partition "
                        "{:#06x} does not.",
                        path.is_routed() ? "router" : "port", raw(path.dlid), to_string(path.pkey),
                        partition),
            {"that the subnet manager puts both ports in that partition", membership_check}};
}

Diagnosis diagnose_foreign_source(const End& source, const End& destination)
{
    return {"no_source",
            fmt::format("The source {} is not this node's, and a lookup can only start here.",
                        end_text(source)),
            {fmt::format("for the path from another node, 'resolve-cli explain --from {} {}'",
                         end_text(source), end_text(destination)),
             "for one from this node, the addresses that 'resolve-cli endpoints' lists"}};
}

Diagnosis diagnose_changed_path()
{
    return {"path_changed",
            "The daemon's path was out of date: the SA gives another one now.",
            {"the programs that got the old path, which must look it up again",
             "the other cached paths, with 'resolve-cli verify', here and on the other nodes"}};
}

Diagnosis diagnose_unknown(std::string_view role, const End& end)
{
    Diagnosis result = diagnose(Cause::unknown_address);
    result.code = fmt::format("unknown_{}", role);
    result.message = fmt::format("This node cannot find the GID of {}, so it did not ask the SA.",
                                 end_text(end));
    result.checks.emplace_back("whether it works with the port's gid:GID or lid:LID");
    suggest_gid(result, end);
    return result;
}

Diagnosis diagnose_absent(std::string_view role, const std::string& who, bool may_be_hidden)
{
    const std::string active = "that the port is active (ibstat on that host), and on this subnet";
    const std::string right = "that its GID or LID is right";
    if (!may_be_hidden)
        return {fmt::format("absent_{}", role),
                fmt::format("The SA knows no port for {} on this subnet.", who),
                {active, right}};
    return {
        fmt::format("absent_or_hidden_{}", role),
        fmt::format("The SA shows this node no port for {}. It gives the same answer for an "
                    "absent port as for one that shares no usable partition with this node.",
                    who),
        {"the same command on the subnet manager's host, which sees every port", active, right}};
}

Diagnosis diagnose_isolated(const Path& to_host, const Path& to_destination)
{
    Diagnosis result{
        "isolated",
        fmt::format("Both ports are there, at LIDs {} and {}, but the SA has no path between them "
                    "in any partition.",
                    raw(to_host.dlid), raw(to_destination.dlid)),
        {"that the subnet manager puts both ports in one partition", membership_check,
         "if both are so, the subnet manager's log, for a missing route or a QoS rule"}};
    // The SA knows only the router, and nothing of the port behind it.
    if (to_destination.is_routed())
        result.message = fmt::format("The host is there, at LID {}, but the SA has no path from it "
                                     "to the router at LID {}, in any partition.",
                                     raw(to_host.dlid), raw(to_destination.dlid));
    if (to_host.pkey == to_destination.pkey && to_host.pkey.is_full_member())
        result.message += fmt::format(" Both are in partition {:#06x}, most likely as limited "
                                      "members.",
                                      to_host.pkey.partition());
    return result;
}

Diagnosis diagnose_foreign_asker(const End& source)
{
    return {"no_source",
            fmt::format("With --from, the source names the port of this node that asks the SA, "
                        "and {} is not this node's.",
                        end_text(source)),
            {"the addresses that 'resolve-cli endpoints' lists"}};
}

Diagnosis diagnose_service_id()
{
    return {"service_id",
            "The SA has a path between the two ports, but none for this service ID.",
            {"the rule for this service ID in the subnet manager's QoS policy"}};
}

void suggest_gid(Diagnosis& diagnosis, const End& end)
{
    if (looks_like_gid(end))
        diagnosis.checks.insert(diagnosis.checks.begin(),
                                "whether you mean a GID, which is written gid:" + end_text(end));
}

std::string end_text(const End& end)
{
    if (const auto* gid = std::get_if<Gid>(&end))
        return "gid:" + to_string(*gid);
    if (const auto* lid = std::get_if<Lid>(&end))
        return fmt::format("lid:{}", raw(*lid));
    return to_string(std::get<Address>(end));
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The `explain` command: a traced request, and what its failure most likely means.
#include "describe.hpp"
#include "handlers.hpp"
#include "librdmacm_verdict.hpp"

namespace ibr::control {
namespace {

void set_end(const End& end, std::optional<Address>& address, Gid& gid, Lid& lid)
{
    if (const auto* named = std::get_if<Address>(&end))
        address = *named;
    else if (const auto* by_gid = std::get_if<Gid>(&end))
        gid = *by_gid;
    else if (const auto* by_lid = std::get_if<Lid>(&end))
        lid = *by_lid;
}

Request request_for(const ExplainCommand& command, Owner owner)
{
    Request request{.mode = command.no_cache.value_or(false) ? Request::Mode::query_sa
                                                             : Request::Mode::normal,
                    .trace = true,
                    .owner = owner};
    set_end(command.source.value_or(End{}), request.source, request.hint.sgid, request.hint.slid);
    set_end(command.destination, request.destination, request.hint.dgid, request.hint.dlid);
    request.hint.pkey = command.pkey.value_or(Partition{}).pkey;
    request.hint.service_id = static_cast<uint64_t>(command.service_id.value_or(ServiceId{}));
    return request;
}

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

// The SA says "no records" for an absent port and for a forbidden path alike, so `explain`
// asks again without a P_Key. This reads the second answer.
Diagnosis diagnose_no_path(uint16_t partition, const Outcome& in_any_partition)
{
    const std::string membership = "that one of the two ports is a full member: two limited "
                                   "members cannot talk to each other";
    if (in_any_partition.cause == Cause::no_path)
        return {"absent_or_isolated",
                "The SA has no path there in any partition: the port is absent, or shares no "
                "usable partition with this one.",
                {"that the port is active (ibstat on that host), and that its GID is right",
                 "if it is active, the subnet manager's partitions, and " + membership}};
    if (!in_any_partition)
        return diagnose(Cause::no_path);
    const Path& path = in_any_partition.path;
    if (path.pkey.partition() == partition)
        return {"recent_failure",
                "The SA had no such path a moment ago, but has one now.",
                {"again, once paths.failure_age has passed, or with --no-cache"}};
    return {"partition",
            fmt::format("The port is there, at LID {}, and P_Key {} reaches it, but partition "
                        "{:#06x} does not.",
                        raw(path.dlid), to_string(path.pkey), partition),
            {"that the subnet manager puts both ports in that partition", membership}};
}

class Explain : public Task {
public:
    Explain(const CommandContext& context, const ExplainCommand& command,
            ReplyTo<ExplainCommand> reply)
        : daemon_(context.daemon), dispatcher_(daemon_.dispatcher), client_(context.location),
          reply_(reply), may_be_gid_(looks_like_gid(command.destination)),
          request_(request_for(command, dispatcher_.new_owner()))
    {
        ask(request_);
    }

    ~Explain() override
    {
        if (waiting_)
            dispatcher_.cancel(*waiting_);
    }

    Time step() override
    {
        if (waiting_)
            return after_next_event;
        if (outcomes_.size() == 1 && outcomes_.front().cause == Cause::no_path) {
            Request wider = request_;
            wider.mode = Request::Mode::query_sa;
            wider.any_partition = true;
            ask(wider);
            return at_once;
        }
        Outcome outcome = outcomes_.front();
        if (outcomes_.size() > 1) {
            outcome.trace.push_back(second_query_step());
            outcome.elapsed = outcome.trace.back().elapsed;
        }
        ExplainResult result{.lookup = {describe_lookup(dispatcher_.resolver(), request_, outcome)},
                             .diagnosis = diagnosis(),
                             .librdmacm = judge_for_librdmacm(daemon_, client_, outcomes_.front())};
        for (const TraceStep& step : outcome.trace)
            result.steps.push_back(
                {std::string(step.stage), printable(step.text), to_seconds(step.elapsed)});
        reply_.finish(result);
        return after_next_event;
    }

private:
    void ask(const Request& request)
    {
        waiting_ = dispatcher_.submit(request, [this](const Request&, const Outcome& outcome) {
            waiting_.reset();
            outcomes_.push_back(outcome);
        });
    }

    [[nodiscard]] TraceStep second_query_step() const
    {
        const Outcome& second = outcomes_.back();
        return {"partition",
                "asked again without a P_Key: " +
                    (second ? "a path with P_Key " + to_string(second.path.pkey)
                            : std::string(to_string(second.cause))),
                outcomes_.front().elapsed + second.elapsed};
    }

    [[nodiscard]] std::optional<Diagnosis> diagnosis() const
    {
        const Outcome& first = outcomes_.front();
        if (first)
            return std::nullopt;
        if (const Pkey asked = request_.hint.pkey; outcomes_.size() > 1 && first.endpoint)
            return diagnose_no_path(asked ? asked.partition() : first.endpoint->partition,
                                    outcomes_.back());
        Diagnosis result = diagnose(first.cause);
        if (may_be_gid_ && !first.path.dgid)
            result.checks.insert(result.checks.begin(),
                                 "whether you mean a GID, which is written gid:" +
                                     destination_text(request_));
        return result;
    }

    const DaemonParts& daemon_;
    RequestDispatcher& dispatcher_;
    ClientLocation client_;
    ReplyTo<ExplainCommand> reply_;
    bool may_be_gid_;
    Request request_;
    std::optional<RequestId> waiting_;
    std::vector<Outcome> outcomes_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const ExplainCommand& command,
                            ReplyTo<ExplainCommand> reply)
{
    return std::make_unique<Explain>(context, command, reply);
}

} // namespace ibr::control

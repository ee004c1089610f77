// SPDX-License-Identifier: MIT
// Finds the two ports, asks the SA for the path between them, and narrows down why there is none.
//
// OpenSM gives a path only if each pair of the two ends and the asking port shares a partition in
// which one of the pair is a full member. In every other case it says "no records", as it does for
// an absent port. So that answer tells of the two ends only once the SA has shown us both.
#include "explain_from.hpp"

#include "describe.hpp"
#include "diagnoses.hpp"
#include "explain_request.hpp"
#include "request_group.hpp"

#include <deque>

namespace ibr::control {
namespace {

// OpenSM makes every port a member of the default partition, so its full members see them all.
bool sees_every_port(const PortInfo& port)
{
    return std::ranges::count(port.pkeys, Pkey{0xffff}) > 0;
}

// One end of the path.
struct Party {
    std::string_view role;
    End named;
    Gid gid;
    Lid lid{};
    std::optional<Path> from_here; // set if the asking port's SA has shown it to us

    [[nodiscard]] const Address* address() const { return std::get_if<Address>(&named); }
    [[nodiscard]] bool is_ip() const { return address() && !address()->is_name(); }
};

// What a port has learned, the least telling first. Both ends are called absent only if every port
// has shown that.
enum class Evidence : uint8_t { neither_there, neither_seen, no_answer, one_seen, one_absent };

struct PortFailure {
    Evidence evidence{};
    PortId port{};
    Cause cause{};
    Diagnosis diagnosis;
};

std::string query_text(const PathQuery& query)
{
    const auto end = [](const Gid& gid, Lid lid) { return end_text(gid ? End{gid} : End{lid}); };
    std::string text = end(query.sgid, query.slid) + " to " + end(query.dgid, query.dlid);
    if (query.pkey)
        text += ", P_Key " + to_string(query.pkey);
    if (query.service_id != 0)
        text += fmt::format(", service ID {:#x}", query.service_id);
    return text;
}

// It sends one query at a time: at most three from each port, and two more from the last.
class ExplainFrom : public Task {
public:
    ExplainFrom(const CommandContext& context, const ExplainCommand& command,
                ReplyTo<ExplainCommand> reply)
        : resolver_(context.daemon.resolver), command_(command), reply_(reply),
          request_(request_for(command, context.owner)), started_(resolver_.now()),
          deadline_(started_ + time_allowed(command)), host_{"host", command.from.value()},
          destination_{"destination", command.destination}, pkey_(request_.hint.pkey),
          lookups_(context.daemon.dispatcher)
    {
        next_ = [this] { choose_ports(); };
    }

    ~ExplainFrom() override { close_query(); }

    Time step() override
    {
        if (!lookups_.empty() && !found_)
            return after_next_event;
        if (query_ && !take_answer())
            return deadline_;
        std::exchange(next_, {})();
        return at_once;
    }

private:
    using Then = std::function<void()>;

    void choose_ports()
    {
        bool has_port = false;
        for (const auto& [id, port] : resolver_.ports()) {
            if (command_.source && !is_own(resolver_, port, *command_.source))
                continue;
            has_port = true;
            if (port.info().active)
                ports_.push_back(id);
        }
        if (has_port && ports_.empty())
            return fail(Cause::port_down);
        if (resolver_.ports().empty())
            return fail(Cause::no_port);
        if (!has_port)
            return finish({.cause = Cause::no_source},
                          diagnose_foreign_asker(command_.source.value()));

        // A name may have an address on each rail, so an IP address goes first and picks the rail.
        const bool is_swapped = destination_.is_ip() && !host_.is_ip();
        identify(is_swapped ? destination_ : host_, [this, is_swapped] {
            identify(is_swapped ? host_ : destination_, [this] { order_ports(); });
        });
    }

    // From a name or an IP address to a GID.

    void identify(Party& party, const Then& then)
    {
        if (const auto* gid = std::get_if<Gid>(&party.named))
            party.gid = *gid;
        if (const auto* lid = std::get_if<Lid>(&party.named))
            party.lid = *lid;
        if (!party.address())
            return then();

        found_.reset();
        look_up(party, command_.source ? ports_.front() : party.is_ip() ? std::nullopt : rail_);
        next_ = [this, &party, then] {
            // The name may be known only to the peers on another rail.
            if (!found_ && !party.is_ip() && ports_.size() > 1)
                for (const PortId port : ports_)
                    look_up(party, port);
            next_ = [this, &party, then] {
                if (take_gid(party))
                    then();
            };
        };
    }

    void look_up(const Party& party, std::optional<PortId> port)
    {
        const Request request{.destination = *party.address(),
                              .port = port,
                              .gid_only = true,
                              .trace = true,
                              .owner = request_.owner,
                              .timeout = std::max(deadline_ - resolver_.now(), Duration{})};
        lookups_.submit(request, [this](const Outcome& outcome) {
            if (outcome && !found_)
                found_ = outcome;
            lookup_cause_ = outcome.cause;
        });
    }

    bool take_gid(Party& party)
    {
        lookups_.cancel();
        const std::string name = end_text(party.named);
        if (found_) {
            party.gid = found_->path.dgid;
            note(party.role, name + " is " + found_->trace.back().text);
            const EndpointId endpoint = found_->endpoint.value();
            if (!rail_ && (party.is_ip() || found_->ip_of_name))
                rail_ = endpoint.port;
            // An IP address belongs to one partition, and its connections use no other.
            if (!pkey_ && party.is_ip() && !command_.source)
                pkey_ = Pkey{endpoint.partition}.as_full_member();
        } else if (const Host* listed = resolver_.addresses().host(*party.address(), pkey_)) {
            // This node need not have an IP route to the host, or be in its partition.
            party.gid = listed->gid;
            note(party.role, fmt::format("{} is {}, from hosts_file", name, to_string(party.gid)));
        } else {
            note(party.role, fmt::format("{} is not known: {}", name, to_string(lookup_cause_)));
            if (lookup_cause_ == Cause::deadline || lookup_cause_ == Cause::overloaded)
                fail(lookup_cause_);
            else
                finish({.cause = Cause::unknown_address},
                       diagnose_unknown(party.role, party.named));
        }
        return static_cast<bool>(party.gid);
    }

    // From two ports to a path.

    void order_ports()
    {
        const auto rank = [&](PortId id) {
            const PortInfo* port = info_of(id);
            return std::pair{id == rail_, port && port->gid().prefix == host_.gid.prefix};
        };
        std::ranges::stable_sort(ports_, std::greater(), rank);
        try_next_port();
    }

    void try_next_port()
    {
        if (ports_.empty()) {
            const PortFailure& failure = failure_.value();
            port_ = failure.port;
            return finish({.cause = failure.cause}, failure.diagnosis);
        }
        port_ = ports_.front();
        ports_.pop_front();
        ask(between(pkey_, request_.hint.service_id), [this] {
            if (answer_.cause == Cause::none)
                return finish({.path = answer_.value}, {});
            look_for(host_, [this] { look_for(destination_, [this] { judge_presence(); }); });
        });
    }

    [[nodiscard]] PathQuery between(Pkey pkey, uint64_t service_id) const
    {
        return {{.dgid = destination_.gid,
                 .sgid = host_.gid,
                 .service_id = service_id,
                 .dlid = destination_.lid,
                 .slid = host_.lid,
                 .reversible = true,
                 .pkey = pkey}};
    }

    void look_for(Party& party, const Then& then)
    {
        const PortInfo* port = info_of(port_.value());
        const Gid here = port ? port->gid() : Gid{};
        ask({{.dgid = party.gid, .sgid = here, .dlid = party.lid, .reversible = true}},
            [this, &party, then] {
                // An SA has paths to other subnets, but none that start there.
                const bool is_elsewhere = &party == &host_ && answer_.value.is_routed();
                party.from_here.reset();
                if (answer_.cause == Cause::none && !is_elsewhere)
                    party.from_here = answer_.value;
                then();
            });
    }

    void judge_presence()
    {
        if (host_.from_here && destination_.from_here)
            return ask_without_service_id();

        const PortInfo* port = info_of(port_.value());
        const bool may_be_hidden = !port || !sees_every_port(*port);
        const Party& missing = host_.from_here ? destination_ : host_;
        const Party& other = host_.from_here ? host_ : destination_;
        if (!other.from_here)
            return pass_on(may_be_hidden ? Evidence::neither_seen : Evidence::neither_there,
                           Cause::no_path,
                           diagnose_absent(missing.role,
                                           end_text(missing.named) + " or " + end_text(other.named),
                                           may_be_hidden));
        // Another subnet may have the same LID, or be the one behind the router.
        if (!may_be_hidden && other.gid && !other.from_here->is_routed())
            ports_.clear();
        pass_on(may_be_hidden || !ports_.empty() ? Evidence::one_seen : Evidence::one_absent,
                Cause::no_path,
                diagnose_absent(missing.role, end_text(missing.named), may_be_hidden));
    }

    void ask_without_service_id()
    {
        if (request_.hint.service_id == 0)
            return ask_without_pkey();
        ask(between(pkey_, 0), [this] {
            if (answer_.cause != Cause::none)
                return ask_without_pkey();
            finish({.cause = Cause::no_path}, diagnose_service_id());
        });
    }

    void ask_without_pkey()
    {
        const auto judge = [this] {
            finish(
                {.cause = Cause::no_path},
                pkey_ && answer_.cause == Cause::none
                    ? diagnose_partition(pkey_.partition(), answer_.value)
                    : diagnose_isolated(host_.from_here.value(), destination_.from_here.value()));
        };
        if (pkey_)
            ask(between({}, 0), judge);
        else
            judge();
    }

    // Keeps this port's failure if it is the most telling so far, and goes on to the next port.
    void pass_on(Evidence evidence, Cause cause, const Diagnosis& diagnosis)
    {
        if (!failure_ || evidence > failure_->evidence)
            failure_ = {evidence, port_.value(), cause, diagnosis};
        try_next_port();
    }

    // One query.

    // It goes on with `then` only if the SA gives a path or says that there is none.
    void ask(const PathQuery& query, const Then& then)
    {
        next_ = [this, query, then] {
            note("sa", fmt::format("{}, asked from {}: {}", query_text(query), port_name(),
                                   answer_.cause == Cause::none
                                       ? "a path with P_Key " + to_string(answer_.value.pkey)
                                       : std::string(to_string(answer_.cause))));
            if (answer_.cause == Cause::none || answer_.cause == Cause::no_path)
                then();
            else
                pass_on(Evidence::no_answer, answer_.cause, diagnose(answer_.cause));
        };
        answer_ = {.cause = reason_not_to_wait()};
        if (answer_.cause != Cause::pending)
            return;
        query_ = resolver_.third_party_queries(port_.value())->open(query, request_.owner);
        ++sa_queries_;
    }

    // Returns Cause::pending if there is none.
    [[nodiscard]] Cause reason_not_to_wait() const
    {
        const auto port = resolver_.ports().find(port_.value());
        if (port == resolver_.ports().end() || !port->second.info().active)
            return Cause::port_down;
        if (port->second.scheduler().health() == SaHealth::down)
            return Cause::sa_down;
        return resolver_.now() >= deadline_ ? Cause::sa_timeout : Cause::pending;
    }

    bool take_answer()
    {
        if (const ThirdPartyQueries* queries = resolver_.third_party_queries(port_.value()))
            answer_ = queries->answer(query_.value());
        if (answer_.cause == Cause::pending)
            answer_.cause = reason_not_to_wait();
        if (answer_.cause == Cause::pending)
            return false;
        close_query();
        return true;
    }

    void close_query()
    {
        if (ThirdPartyQueries* queries =
                query_ ? resolver_.third_party_queries(port_.value()) : nullptr)
            queries->close(*query_);
        query_.reset();
    }

    // The reply.

    [[nodiscard]] const PortInfo* info_of(PortId id) const
    {
        const auto port = resolver_.ports().find(id);
        return port == resolver_.ports().end() ? nullptr : &port->second.info();
    }

    [[nodiscard]] std::string port_name() const
    {
        const PortInfo* port = info_of(port_.value());
        return port ? port->name() : "a port that has gone";
    }

    void note(std::string_view stage, const std::string& text)
    {
        steps_.push_back(
            {std::string(stage), printable(text), to_seconds(resolver_.now() - started_)});
    }

    void fail(Cause cause) { finish({.cause = cause}, diagnose(cause)); }

    void finish(Outcome outcome, const std::optional<Diagnosis>& diagnosis)
    {
        outcome.elapsed = resolver_.now() - started_;
        if (port_)
            outcome.endpoint = EndpointId{*port_};
        ExplainResult result{.lookup = {describe_lookup(resolver_, request_, outcome)},
                             .steps = steps_,
                             .diagnosis = diagnosis,
                             .from = ThirdParty{end_text(host_.named), sa_queries_}};
        result.lookup.cached = false;
        reply_.finish(result);
    }

    Resolver& resolver_;
    ExplainCommand command_;
    ReplyTo<ExplainCommand> reply_;
    Request request_;
    Time started_;
    Time deadline_;
    Party host_;
    Party destination_;
    Pkey pkey_;
    Then next_; // runs when the lookups or the query have ended

    RequestGroup lookups_;
    std::optional<Outcome> found_;
    Cause lookup_cause_ = Cause::none;
    std::optional<PortId> rail_; // the port by which an IP address of theirs is reached

    std::deque<PortId> ports_; // those that have yet to ask
    std::optional<PortId> port_;
    std::optional<JobId> query_;
    StageResult<Path> answer_;
    std::optional<PortFailure> failure_;
    uint64_t sa_queries_ = 0;
    std::vector<ExplainedStep> steps_;
};

} // namespace

std::unique_ptr<Task> explain_from(const CommandContext& context, const ExplainCommand& command,
                                   ReplyTo<ExplainCommand> reply)
{
    return std::make_unique<ExplainFrom>(context, command, reply);
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The `explain` command: a traced request, and the further queries that test its outcome.
#include "describe.hpp"
#include "diagnoses.hpp"
#include "explain_from.hpp"
#include "explain_request.hpp"
#include "handlers.hpp"
#include "librdmacm_verdict.hpp"

namespace ibr::control {
namespace {

// The fields in which the SA shows that the daemon's path is out of date.
std::vector<std::string> outdated_fields(Path ours, Origin origin, bool by_lid, const Path& from_sa)
{
    // A path made from a multicast group has the group's MTU, rate and SL, by the site's choice.
    if (origin == Origin::peer) {
        Path ends = from_sa;
        ends.dlid = ours.dlid;
        ends.slid = ours.slid;
        ours = ends;
    }
    // For a LID the map names the port's own GUID, where the SA may name any of its aliases.
    if (origin == Origin::map && by_lid)
        ours.dgid.guid = from_sa.dgid.guid;
    return differences(ours, from_sa);
}

// It makes up to three requests: the lookup, the check of its path with the SA, and, if either
// finds no path, one without a P_Key.
class Explain : public Task {
public:
    Explain(const CommandContext& context, const ExplainCommand& command,
            ReplyTo<ExplainCommand> reply)
        : daemon_(context.daemon), resolver_(daemon_.resolver), dispatcher_(daemon_.dispatcher),
          client_(context.location), command_(command), reply_(reply),
          request_(request_for(command, context.owner)), started_(resolver_.now())
    {
        ask(request_, &Explain::on_lookup);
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
        (this->*next_)();
        return at_once;
    }

private:
    using Continuation = void (Explain::*)();

    void ask(const Request& request, Continuation next)
    {
        asked_ = request;
        next_ = next;
        waiting_ = dispatcher_.submit(request, [this](const Request&, const Outcome& outcome) {
            waiting_.reset();
            answer_ = outcome;
        });
    }

    void ask_sa(Request request, Continuation next)
    {
        request.mode = Request::Mode::query_sa;
        request.timeout = std::max(started_ + time_allowed(command_) - resolver_.now(), Duration{});
        ask(request, next);
    }

    void on_lookup()
    {
        outcome_ = answer_;
        if (!outcome_)
            return on_failure();
        if (command_.no_check.value_or(true))
            return finish();
        held_ = locate_path();
        if (needs_check())
            return ask_sa(same_query(), &Explain::on_check);
        result_.check = SaCheck{.state = "not_needed"};
        finish();
    }

    [[nodiscard]] std::optional<HeldPath> locate_path() const
    {
        const auto port = resolver_.ports().find(outcome_.endpoint.value().port);
        return port == resolver_.ports().end() ? std::nullopt
                                               : port->second.paths().locate(outcome_.path);
    }

    [[nodiscard]] Origin origin() const { return held_ ? held_->origin : Origin::sa; }

    [[nodiscard]] bool needs_check() const
    {
        const Path& path = outcome_.path;
        // The record for an address of our own has just been made from the port, with no lifetime.
        const bool is_loopback = path.dgid == path.sgid && path.lifetime == 0;
        const bool sa_has_answered =
            request_.mode == Request::Mode::query_sa ||
            (outcome_.id && outcome_.age <= outcome_.elapsed && origin() == Origin::sa);
        return !is_loopback && !sa_has_answered;
    }

    // It starts where the answer does, because a new lookup might choose another port.
    [[nodiscard]] Request same_query() const
    {
        Request request{.hint = request_.hint,
                        .port = outcome_.endpoint.value().port,
                        // A QoS rule may give another path to a query that names its P_Key.
                        .any_partition = held_ && !held_->query.pkey,
                        .owner = request_.owner};
        request.hint.sgid = outcome_.path.sgid;
        request.hint.pkey = outcome_.path.pkey;
        if (request_.destination)
            request.hint.dgid = outcome_.path.dgid;
        return request;
    }

    void on_check()
    {
        SaCheck& check = result_.check.emplace(SaCheck{.cached = path_fields(outcome_.path)});
        if (answer_) {
            check.sa = path_fields(answer_.path);
            check.fields =
                outdated_fields(outcome_.path, origin(), !asked_.hint.dgid, answer_.path);
            check.state = check.fields.empty() ? "same" : "changed";
            note("check", check.fields.empty() ? "the SA agrees" : "the SA gives another path");
        } else if (answer_.cause == Cause::no_path) {
            check.state = "gone";
            note("check", "the SA has no such path");
        } else {
            check.state = "unconfirmed";
            note("check", fmt::format("not confirmed: {}", to_string(answer_.cause)));
        }
        if (check.fields.empty() && answer_.cause != Cause::no_path) {
            finish();
            return;
        }
        check.repaired = !locate_path();
        outcome_.cause = Cause::no_path;
        outcome_.stale = false;
        if (answer_)
            finish(diagnose_changed_path());
        else
            on_failure();
    }

    void on_failure()
    {
        if (outcome_.cause != Cause::no_path) {
            finish(diagnose_lookup());
            return;
        }
        Request wider = asked_;
        wider.any_partition = true;
        ask_sa(wider, &Explain::on_any_partition);
    }

    [[nodiscard]] Diagnosis diagnose_lookup() const
    {
        const auto has_source = [&](const auto& item) {
            return is_own(resolver_, item.second, *command_.source);
        };
        if (outcome_.cause == Cause::no_source && command_.source &&
            std::ranges::none_of(resolver_.ports(), has_source))
            return diagnose_foreign_source(*command_.source, command_.destination);
        Diagnosis diagnosis = diagnose(outcome_.cause);
        if (!outcome_.path.dgid)
            suggest_gid(diagnosis, command_.destination);
        return diagnosis;
    }

    void on_any_partition()
    {
        note("partition", "asked again without a P_Key: " +
                              (answer_ ? "a path with P_Key " + to_string(answer_.path.pkey)
                                       : std::string(to_string(answer_.cause))));
        const Pkey pkey = asked_.hint.pkey;
        Diagnosis diagnosis = diagnose_no_path(
            pkey ? pkey.partition() : outcome_.endpoint.value_or(EndpointId{}).partition, answer_);
        if (!answer_ && command_.source && resolver_.ports().size() > 1)
            diagnosis.checks.insert(
                diagnosis.checks.begin(),
                "whether it is on another rail: try without --port or --source");
        finish(diagnosis);
    }

    void note(std::string_view stage, std::string text)
    {
        outcome_.trace.push_back({stage, std::move(text), resolver_.now() - started_});
    }

    void finish(std::optional<Diagnosis> diagnosis = {})
    {
        // This comes first, because it goes by the time that the lookup alone took.
        result_.librdmacm = judge_for_librdmacm(daemon_, client_, outcome_);
        for (const TraceStep& step : outcome_.trace) {
            result_.steps.push_back(
                {std::string(step.stage), printable(step.text), to_seconds(step.elapsed)});
            if (diagnosis)
                outcome_.elapsed = std::max(outcome_.elapsed, step.elapsed);
        }
        result_.lookup = {describe_lookup(resolver_, request_, outcome_)};
        if (result_.check && !result_.check->fields.empty())
            result_.lookup.outcome = diagnosis.value().code;
        result_.diagnosis = std::move(diagnosis);
        reply_.finish(result_);
    }

    const DaemonParts& daemon_;
    const Resolver& resolver_;
    RequestDispatcher& dispatcher_;
    ClientLocation client_;
    ExplainCommand command_;
    ReplyTo<ExplainCommand> reply_;
    Request request_;
    Time started_;

    // The latest request, and what follows it.
    Request asked_;
    std::optional<RequestId> waiting_;
    Outcome answer_;
    Continuation next_ = nullptr;

    Outcome outcome_; // of the lookup
    std::optional<HeldPath> held_;
    ExplainResult result_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const ExplainCommand& command,
                            ReplyTo<ExplainCommand> reply)
{
    if (command.from)
        return explain_from(context, command, reply);
    return std::make_unique<Explain>(context, command, reply);
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The handlers of the short commands, and the choice of a handler.
#include "handlers.hpp"

#include "metrics.hpp"
#include "status.hpp"

namespace ibr::control {
namespace {

// With the default settings the daemon gives up on an SA sooner than this. resolve-cli waits
// longer: 10 s by default.
constexpr std::chrono::seconds longest_check(8);

// Asks each SA for a sign of life before it reports, because an idle daemon would not know that an
// SA has died.
class HealthCheck : public Task {
public:
    using Report = std::function<void(const Health&)>;

    HealthCheck(Resolver& resolver, Omittable<PortNames> ports, Report report)
        : resolver_(resolver), ports_(std::move(ports)), report_(std::move(report)),
          started_(resolver.now())
    {
        resolver.check_sa();
    }

    Time step() override
    {
        const Time deadline = started_ + longest_check;
        for (const auto& [id, port] : resolver_.ports())
            if (covers(ports_, port.info().name()) && port.session().is_checking() &&
                resolver_.now() < deadline)
                return deadline;
        report_(assess(resolver_, ports_, started_));
        return after_next_event;
    }

private:
    const Resolver& resolver_;
    Omittable<PortNames> ports_;
    Report report_;
    Time started_;
};

class Reload : public Task {
public:
    Reload(DaemonParts& daemon, ReplyTo<ReloadCommand> reply) : reply_(reply)
    {
        // The reload goes on if its client leaves, so the callback shares the result's storage.
        daemon.reload([result = result_](const std::string& error,
                                         const config::Warnings& warnings) {
            *result = ReloadResult{.reloaded = error.empty(),
                                   .problem = error.empty() ? std::nullopt : std::optional(error),
                                   .warnings = warnings};
        });
    }

    Time step() override
    {
        if (const auto& result = *result_)
            reply_.finish(*result);
        return after_next_event;
    }

private:
    ReplyTo<ReloadCommand> reply_;
    std::shared_ptr<std::optional<ReloadResult>> result_ =
        std::make_shared<std::optional<ReloadResult>>();
};

std::unique_ptr<Task> start(const CommandContext& context, const StatusCommand& command,
                            ReplyTo<StatusCommand> reply)
{
    const auto report = [&daemon = context.daemon, command, reply](const Health& health) {
        reply.finish(describe_daemon(daemon, command, health));
    };
    return std::make_unique<HealthCheck>(context.daemon.resolver, command.ports, report);
}

std::unique_ptr<Task> start(const CommandContext& context, const MetricsCommand&,
                            ReplyTo<MetricsCommand> reply)
{
    const auto report = [&daemon = context.daemon, reply](const Health& health) {
        reply.finish({metrics(daemon, health)});
    };
    return std::make_unique<HealthCheck>(context.daemon.resolver, Omittable<PortNames>(), report);
}

std::unique_ptr<Task> start(const CommandContext& context, const MonitorCommand&,
                            ReplyTo<MonitorCommand> reply)
{
    return context.feed.subscribe(reply.output(), context.owner);
}

std::unique_ptr<Task> start(const CommandContext& context, const ReloadCommand&,
                            ReplyTo<ReloadCommand> reply)
{
    return std::make_unique<Reload>(context.daemon, reply);
}

std::unique_ptr<Task> start(const CommandContext&, const LogLevelCommand& command,
                            ReplyTo<LogLevelCommand> reply)
{
    if (command.level)
        log::set_level(*command.level);
    reply.finish({std::string(to_string(log::level()))});
    return nullptr;
}

} // namespace

std::unique_ptr<Task> start_command(const CommandContext& context, const Command& command,
                                    Output& out)
{
    const auto start_typed = [&]<typename Typed>(const Typed& typed) {
        return start(context, typed, ReplyTo<Typed>(out));
    };
    return std::visit(start_typed, command);
}

} // namespace ibr::control

// SPDX-License-Identifier: MIT
// The `verify` command: it asks the SA about every cached path, and reports the differences.
// The core repairs the cache by itself when the SA contradicts it.
#include "handlers.hpp"
#include "request_group.hpp"

#include <deque>

namespace ibr::control {
namespace {

// A slow SA can answer this many within a request's deadline. The core still sends a bulk query
// once the misses add up.
constexpr size_t max_outstanding = 256;

// These keep a turn to about a millisecond. The first turn makes all the requests that it may, so
// that on a small subnet the bulk query goes out before any single query.
constexpr size_t copies_per_turn = 512;
constexpr size_t checks_per_turn = max_outstanding;

// It copies all the paths before it checks the first. One repair drops the destination's other
// paths, and a bulk reply replaces them all, so their old values would otherwise be lost.
class Verify : public Task {
public:
    Verify(const CommandContext& context, const VerifyCommand& command,
           ReplyTo<VerifyCommand> reply)
        : resolver_(context.daemon.resolver), reply_(reply), owner_(context.owner),
          started_(resolver_.now()), outstanding_(context.daemon.dispatcher)
    {
        for (const auto& [id, port] : resolver_.ports()) {
            if (covers(command.ports, port.info().name())) {
                port_names_[id] = port.info().name();
                ports_to_copy_.push_back(id);
            }
        }
    }

    Time step() override
    {
        if (!copy_some_paths())
            return at_once;
        if (slices_.empty() && outstanding_.empty()) {
            finish();
            return after_next_event;
        }
        if (resolver_.now() >= next_report_) {
            next_report_ = resolver_.now() + std::chrono::milliseconds(250);
            reply_.add(ProgressItem{
                result_.same + result_.changed + result_.gone + result_.unchecked, result_.total});
        }
        // A request made now would be too late for the bulk reply that is being imported, and so
        // would cost a query of its own.
        if (std::ranges::any_of(resolver_.ports(),
                                [](const auto& item) { return item.second.is_importing(); }))
            return at_once;
        size_t count = 0;
        for (; count < checks_per_turn && !slices_.empty() && outstanding_.size() < max_outstanding;
             ++count)
            check(take_next_path());
        return count > 0 ? at_once : next_report_;
    }

private:
    struct CopiedPath {
        PortId port{};
        PathQuery query;
        Path path;
    };

    // Copies one more slice, and returns whether the copy is complete. The cursor is a key, so the
    // cache may change between turns.
    bool copy_some_paths()
    {
        std::vector<CopiedPath> slice;
        while (!ports_to_copy_.empty() && copy_port(ports_to_copy_.front(), slice)) {
            ports_to_copy_.pop_front();
            last_copied_.reset();
        }
        result_.total += slice.size();
        if (!slice.empty())
            slices_.push_back(std::move(slice));
        return ports_to_copy_.empty();
    }

    // Returns false if the slice filled up before the port's last path.
    bool copy_port(PortId id, std::vector<CopiedPath>& slice)
    {
        const auto port = resolver_.ports().find(id);
        if (port == resolver_.ports().end())
            return true;
        const auto& answers = port->second.paths().cache().answers();
        auto answer = last_copied_ ? answers.upper_bound(*last_copied_) : answers.begin();
        slice.reserve(copies_per_turn);
        for (; answer != answers.end() && slice.size() < copies_per_turn; ++answer) {
            slice.push_back({id, answer->first, answer->second.value});
            last_copied_ = answer->first;
        }
        return answer == answers.end();
    }

    // Each slice is freed when it is used up, so that no turn has to free the whole copy.
    CopiedPath take_next_path()
    {
        const CopiedPath next = slices_.front()[taken_from_slice_++];
        if (taken_from_slice_ == slices_.front().size()) {
            slices_.pop_front();
            taken_from_slice_ = 0;
        }
        return next;
    }

    // Returns what the SA has said about this path since the command began, or null.
    [[nodiscard]] const Path* fresh_answer(const CopiedPath& copied) const
    {
        const auto port = resolver_.ports().find(copied.port);
        if (port == resolver_.ports().end())
            return nullptr;
        const auto& answers = port->second.paths().cache().answers();
        const auto found = answers.find(copied.query);
        const bool is_fresh = found != answers.end() && found->second.origin == Origin::sa &&
                              found->second.learned >= started_;
        return is_fresh ? &found->second.value : nullptr;
    }

    void check(const CopiedPath& copied)
    {
        if (const Path* path = fresh_answer(copied)) {
            compare(copied, {.path = *path});
            return;
        }
        const Request request{.hint = copied.query,
                              .port = copied.port,
                              .mode = Request::Mode::query_sa,
                              .any_partition = !copied.query.pkey,
                              .owner = owner_};
        outstanding_.submit(request,
                            [this, copied](const Outcome& from_sa) { compare(copied, from_sa); });
    }

    void compare(const CopiedPath& copied, const Outcome& from_sa)
    {
        const std::string& port = port_names_.at(copied.port);
        if (from_sa.cause == Cause::no_path) {
            ++result_.gone;
            reply_.add(GoneItem{{.port = port, .cached = path_fields(copied.path)}});
        } else if (!from_sa) {
            ++result_.unchecked;
            ++unchecked_by_cause_[from_sa.cause];
        } else if (const auto fields = differences(copied.path, from_sa.path); fields.empty()) {
            ++result_.same;
        } else {
            ++result_.changed;
            reply_.add(
                ChangedItem{{port, fields, path_fields(copied.path), path_fields(from_sa.path)}});
        }
    }

    void finish()
    {
        for (const auto& [cause, count] : unchecked_by_cause_)
            result_.unchecked_causes.by_name.emplace_back(to_string(cause), count);
        reply_.finish(result_);
    }

    const Resolver& resolver_;
    ReplyTo<VerifyCommand> reply_;
    Owner owner_;
    Time started_;
    Time next_report_{};
    std::map<PortId, std::string> port_names_;

    std::deque<PortId> ports_to_copy_;
    std::optional<PathQuery> last_copied_; // of the first of those ports
    std::deque<std::vector<CopiedPath>> slices_;
    size_t taken_from_slice_ = 0;

    RequestGroup outstanding_;
    std::map<Cause, uint64_t> unchecked_by_cause_;
    VerifyResult result_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const VerifyCommand& command,
                            ReplyTo<VerifyCommand> reply)
{
    return std::make_unique<Verify>(context, command, reply);
}

} // namespace ibr::control

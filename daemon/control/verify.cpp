// SPDX-License-Identifier: MIT
// The `verify` command. The core repairs the cache by itself when the SA contradicts it.
#include "replies.hpp"

namespace ibr::control {
namespace {

// Few enough for a slow SA to answer within a request's deadline. The core still fetches a table
// once the misses add up.
constexpr size_t max_outstanding = 256;
constexpr int entries_per_turn = 256;

class Verify : public Task {
public:
    // It works on a copy, because one repair drops the destination's other entries, and a table
    // replaces them all, before their turn comes.
    Verify(DaemonParts& daemon, const Command& command, Output& out)
        : resolver_(daemon.resolver), dispatcher_(daemon.dispatcher), out_(out),
          owner_(dispatcher_.new_owner()), started_(resolver_.now())
    {
        for (const auto& [id, port] : resolver_.ports()) {
            if (!command.covers(port.info().name()))
                continue;
            port_names_[id] = port.info().name();
            for (const auto& [query, entry] : port.paths().cache().answers())
                entries_.push_back({id, query, entry.value});
        }
        tally_.total = entries_.size();
    }

    ~Verify() override
    {
        for (const RequestId id : outstanding_)
            dispatcher_.cancel(id);
    }

    Time step() override
    {
        if (next_ == entries_.size() && outstanding_.empty()) {
            out_.finish(reply::verified(tally_));
            return on_news;
        }
        if (resolver_.now() >= next_report_) {
            next_report_ = resolver_.now() + std::chrono::milliseconds(250);
            out_.add(reply::progress(next_ - outstanding_.size(), entries_.size()));
        }
        int count = 0;
        for (; count < entries_per_turn && next_ < entries_.size() &&
               outstanding_.size() < max_outstanding;
             ++count)
            check(entries_[next_++]);
        return count > 0 ? at_once : next_report_;
    }

private:
    struct Entry {
        PortId port{};
        PathQuery query;
        Path path;
    };

    [[nodiscard]] const Path* news_of(const Entry& entry) const
    {
        const auto port = resolver_.ports().find(entry.port);
        if (port == resolver_.ports().end())
            return nullptr;
        const auto& answers = port->second.paths().cache().answers();
        const auto found = answers.find(entry.query);
        const bool is_news = found != answers.end() && found->second.origin == Origin::sa &&
                             found->second.learned >= started_;
        return is_news ? &found->second.value : nullptr;
    }

    void check(const Entry& entry)
    {
        if (const Path* path = news_of(entry)) {
            judge(entry, {.path = *path});
            return;
        }
        const Request request{.hint = entry.query,
                              .port = entry.port,
                              .mode = Request::Mode::query_sa,
                              .any_partition = !entry.query.pkey,
                              .owner = owner_};
        const auto id =
            dispatcher_.submit(request, [this, &entry](const Request&, const Outcome& said) {
                if (said.id)
                    outstanding_.erase(*said.id);
                judge(entry, said);
            });
        if (id)
            outstanding_.insert(*id);
    }

    void judge(const Entry& entry, const Outcome& said)
    {
        if (!said && said.cause != Cause::no_path) {
            ++tally_.unchecked[said.cause];
        } else if (said && differences(entry.path, said.path).empty()) {
            ++tally_.same;
        } else {
            ++(said ? tally_.changed : tally_.gone);
            out_.add(reply::difference(port_names_.at(entry.port), entry.path, said));
        }
    }

    const Resolver& resolver_;
    RequestDispatcher& dispatcher_;
    Output& out_;
    Owner owner_;
    Time started_;
    Time next_report_{};

    std::map<PortId, std::string> port_names_;
    std::vector<Entry> entries_;
    size_t next_ = 0;
    std::set<RequestId> outstanding_;
    reply::Tally tally_;
};

} // namespace

std::unique_ptr<Task> start_verify(DaemonParts& daemon, const Command& command, Output& out)
{
    return std::make_unique<Verify>(daemon, command, out);
}

} // namespace ibr::control

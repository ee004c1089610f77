// SPDX-License-Identifier: MIT
// Counts the traffic between each node and the SA, and disturbs it on request.
#pragma once

#include "ports.hpp"

#include <optional>
#include <random>

namespace lab {

enum class Leg { query, reply, report };

struct Fault {
    enum class Action { drop, delay, duplicate, refuse, truncate, queue };

    Action action = Action::drop;
    Leg leg = Leg::query;
    unsigned amount =
        0; // milliseconds, copies, MAD status, bytes of data or microseconds, by action

    // Which MADs it applies to. A reply is judged by its query.
    const Port* port = nullptr;
    std::optional<unsigned> method, attribute;
    std::set<Gid> dgids;
    std::set<unsigned> dlids;
    double probability = 1;
    std::optional<std::uint64_t> limit;

    std::uint64_t hits = 0;

    // Of a queue, which takes `amount` for each MAD, one after another.
    Loop::Clock::time_point free_at;
    std::vector<std::chrono::microseconds> waits;
};

struct Traffic {
    std::map<std::pair<unsigned, unsigned>, std::uint64_t> mads; // by method and attribute
    unsigned outstanding = 0, most_outstanding = 0;
};

class SaTap {
public:
    using Sink = std::function<void(Packet)>;

    explicit SaTap(Loop& loop) : loop_(loop) {}

    // Hands the packet to `onward`, unless a fault intervenes. A refusal goes to `back`.
    void pass(Leg leg, const Port& port, View query, Packet packet, const Sink& onward,
              const Sink& back = {});
    void count(const Port& port, View mad);
    void query_began(const Port& port);
    void query_ended(const Port& port) { --traffic[&port].outstanding; }
    void reset_counts();
    // Queries wait from the first call until the second.
    void hold_queries() { held_.emplace(); }
    void release_queries();

    std::map<unsigned, Fault> faults;
    std::map<const Port*, Traffic> traffic;

private:
    bool strikes(const Fault& fault, Leg leg, const Port& port, View query);

    Loop& loop_;
    std::mt19937 random_{1};
    std::optional<std::vector<std::function<void()>>> held_;
};

} // namespace lab

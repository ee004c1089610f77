// SPDX-License-Identifier: MIT
// Random requests, changes and faults against the real core and shared table, judged by the Oracle.
// Usage: simulation [SEED [EVENTS]]. A failure prints the command that repeats it.
#include "model_publisher.hpp"
#include "oracle.hpp"

#include <fmt/format.h>

#include <charconv>
#include <numeric>
#include <utility>

namespace ibr::scenario {
namespace {

constexpr uint64_t events_per_run = 5'000;
constexpr Duration longest_way = 2s; // to the SA, or back
constexpr size_t node_count = 48;
constexpr size_t large_subnet =
    1'032;                         // as far as the switches tell; its bulk queries await their turn
constexpr size_t listed_nodes = 8; // in the hosts file
constexpr size_t roaming_ips = 3;  // the addresses after those, which move between nodes

using Tally = std::map<std::string_view, uint64_t>;

// One daemon's life, under a policy of its own. Every third seed has a fabric map.
class Run {
public:
    Run(uint64_t seed, Tally& tally)
        : random_(seed), tally_(tally),
          world_(random_subnet(), random_policy(), seed, start_time, random_sizes()),
          oracle_(world_)
    {
        oracle_.compares_queries = policy().paths.capacity == PathPolicy{}.capacity;
        world_.on_query = [this](const SaSend& send) { carry(send); };
        world_.on_outcome = [this](const Request& r, const Outcome& o) { judge(r, o); };
        if (one_in(4))
            world_.subnet.highest_lid =
                Lid{static_cast<uint16_t>(large_subnet << world_.subnet.lmc)};
        oracle_.note_change();
        oracle_.void_all();
        std::vector<Host> hosts;
        for (size_t node = 1; node < listed_nodes; ++node)
            hosts.push_back({ip_of(node), gid_of(node)});
        world_.core.set_hosts(hosts);
        std::iota(node_with_ip_.begin(), node_with_ip_.end(), 0);
        world_.turn();
        world_.pauses_for_unfinished_work = true;
        if (seed % 3 == 0) {
            world_.core.offer_map(gid_of(0).guid, MapVerdict{MapState::no_lease});
            publish();
        }
    }

    void event()
    {
        const size_t choice = below(1000);
        if (choice < 600)
            last_ticket_ = world_.ask(random_request());
        else if (choice < 610)
            burst();
        else if (choice < 630)
            world_.cancel(last_ticket_ - below(4));
        else if (choice < 680)
            change_subnet();
        else if (choice < 690)
            weather_ = one_of({Weather::fine, Weather::fine, Weather::rough, Weather::outage});
        else if (choice < 692)
            reconfigure();
        else if (choice < 710)
            change_network();
        else
            world_.run_for(span_up_to(one_of<Duration>({1ms, 1ms, 1ms, 50ms, 50ms, 1s, 10s})));
        tally_["during an import"] += world_.port().is_importing() ? 1 : 0;
        world_.next_turn();
        answer_solicitations();
        tell_oracle();
        check_shared_table();
    }

    // However bad it was, a healthy SA must bring everything back.
    void finish()
    {
        weather_ = Weather::fine;
        world_.pauses_for_unfinished_work = false;
        if (!std::exchange(world_.subnet.active, true))
            signal_port();
        world_.run_for(2min);
        const SaScheduler& scheduler = world_.port().scheduler();
        ensure(scheduler.health() != SaHealth::down, "the SA's return went unnoticed");
        ensure(scheduler.queued() == 0 && world_.port().paths().cache().lookups().empty() &&
                   world_.core.addresses().cache().lookups().empty() &&
                   world_.core.requests().prefetches() == 0,
               "work is left over");
        world_.core.close();
        world_.run_for(10s);
        ensure(world_.core.is_closed(), "the core does not close");
        tally_["bulk queries"] += world_.queries<sa::GetBulkPaths>();
        tally_["from the map"] += world_.port().paths().map().counters().hits;
    }

private:
    enum class Weather : uint8_t { fine, rough, outage };

    struct Heard {
        PathQuery query;
        std::optional<Path> answer;
        Oracle::Version version = 0;
    };

    size_t below(size_t bound) { return random_() % bound; }
    bool one_in(size_t times) { return below(times) == 0; }
    Duration span_up_to(Duration most) { return 1us + most * (1 + below(1000)) / 1000; }
    [[nodiscard]] const Policy& policy() const { return world_.core.policy(); }

    template <typename Value>
    Value one_of(std::initializer_list<Value> values)
    {
        return values.begin()[below(values.size())];
    }

    // Most of what happens is about a few nodes, so that events meet.
    size_t random_node() { return 1 + below(one_in(4) ? node_count - 1 : 3); }

    Policy random_policy()
    {
        Policy chosen;
        chosen.paths.max_age = one_of<Duration>({5s, 30s, 10min});
        chosen.paths.serve_stale = one_of<Duration>({0s, 20s, 5min});
        chosen.paths.capacity = one_of<size_t>({24, chosen.paths.capacity, chosen.paths.capacity});
        chosen.sa.max_window = one_of({1U, 2U, 16U, 64U});
        chosen.sa.notices = one_in(2);
        chosen.sa.retries = one_of({0U, 2U, 2U});
        return chosen;
    }

    Sizes random_sizes()
    {
        return {one_of({size_t{8}, limits::entries_per_turn}), one_of({16U, table::slot_count})};
    }

    void reconfigure()
    {
        Policy next = random_policy();
        next.paths.capacity = policy().paths.capacity;
        world_.core.configure(next, {}, "");
    }

    Request random_request()
    {
        using Mode = Request::Mode;
        const size_t node = one_in(30) ? node_count + below(4) : random_node();
        Request request = path_to(node);
        request.mode = one_of({Mode::normal, Mode::normal, Mode::nodelay, Mode::query_sa});
        request.owner = Owner{1 + below(4)};
        request.trace = one_in(50);
        if (one_in(10))
            request.timeout = span_up_to(1s);

        PathQuery& hint = request.hint;
        const uint8_t lmc = world_.subnet.lmc;
        if (const size_t form = below(16); form == 0) {
            hint.dgid = alias_of(node);
        } else if (form == 1) {
            hint.dgid.prefix = other_subnet;
        } else if (form < 4) {
            hint.dgid = {};
            hint.dlid = Lid{static_cast<uint16_t>(((node + 1) << lmc) + below(1U << lmc))};
        } else if (form < 7) {
            hint.dgid = {};
            request.destination = ip_of(one_in(2) ? node : listed_nodes + below(roaming_ips));
        }
        while (one_in(3))
            constrain(hint);
        request.caller = one_of({Caller::acm, Caller::acm, Caller::acm, Caller::librdmacm});
        return request;
    }

    void constrain(PathQuery& hint)
    {
        const Subnet& subnet = world_.subnet;
        switch (below(9)) {
        case 0:
            hint.pkey = one_of({default_pkey, storage_pkey, Pkey{storage_pkey.partition()}});
            break;
        case 1:
            hint.service_id = 1 + below(2);
            break;
        case 2:
            hint.qos_class = static_cast<uint16_t>(below(2));
            hint.has_qos_class = true;
            break;
        case 3:
            hint.traffic_class = 8;
            break;
        case 4:
            hint.sl = 1;
            break;
        case 5:
            hint.mtu = with_selector(static_cast<Selector>(below(4)), 4);
            break;
        case 6:
            hint.rate = with_selector(static_cast<Selector>(below(4)), 7);
            break;
        case 7:
            hint.slid =
                Lid{static_cast<uint16_t>(raw(subnet.nodes[0].lid) + below(1U << subnet.lmc))};
            break;
        default:
            hint.sgid = alias_of(0);
            hint.reversible = one_in(2);
        }
    }

    void burst()
    {
        const Request model = random_request();
        const size_t end = one_in(4) ? large_subnet / 7 : node_count;
        for (size_t node = 1; node < end; ++node) {
            Request request = model;
            request.destination.reset();
            request.hint.dlid = {};
            request.hint.dgid = gid_of(node);
            world_.submit(request);
        }
    }

    void signal_port()
    {
        oracle_.note_change();
        oracle_.void_all();
        publisher_.survey(world_.subnet, world_.now());
        world_.port_event();
    }

    void change_subnet()
    {
        Subnet& subnet = world_.subnet;
        const size_t index = random_node();
        Subnet::Node& node = subnet.nodes[index];
        const size_t choice = below(24);
        if (choice < 3 || !subnet.active) {
            subnet.active = !one_in(8);
            subnet.nodes[0].in_storage = !one_in(4);
            subnet.nodes[0].is_full_member = one_in(2);
            subnet.move(one_in(2) ? 0 : index);
            subnet.qos = one_in(2);
            signal_port();
            return;
        }
        if (choice < 11)
            subnet.move(index);
        else if (choice < 15)
            node.present = !one_in(3);
        else if (choice < 17)
            node.mtu = one_of<uint8_t>({4, 5});
        else if (choice < 19)
            node = {node.lid, node.present, node.mtu, !one_in(3), one_in(2)};
        else if (choice < 20)
            subnet.sl_by_service[1] = subnet.sl_by_class[0] = one_of<uint8_t>({1, 2, 3});
        else if (choice < 21)
            subnet.default_sl = one_of<uint8_t>({0, 1});
        else if (choice < 22)
            subnet.qos = !subnet.qos;
        else
            subnet.bulk_row_limit = one_of<size_t>({3, SIZE_MAX});
        oracle_.note_change();
        // No lease can tell of a change that was undone before the publisher looked.
        publisher_.survey(subnet, world_.now());

        if (one_in(2))
            return;
        world_.after(span_up_to(5ms), [this, index] {
            oracle_.void_port(gid_of(index).guid);
            if (one_in(4))
                world_.core.flush(std::nullopt, gid_of(index));
            else
                world_.core.on_notices(our_port, {gid_of(index).guid});
        });
    }

    // Leases take time to arrive, and so may overtake each other. Now and then none comes for long.
    void publish()
    {
        if (one_in(10))
            publisher_.withheld = one_of({"", "", "", "the engine is lash"});
        if (one_in(20))
            publisher_.make_new_map();
        world_.after(span_up_to(3s),
                     [this, offer = publisher_.survey(world_.subnet, world_.now())] {
                         world_.core.offer_map(gid_of(0).guid, offer);
                     });
        world_.after(span_up_to(one_in(40) ? 3min : Duration{4s}), [this] { publish(); });
    }

    void change_network()
    {
        const size_t ip = listed_nodes + below(roaming_ips);
        const Address address = ip_of(ip);
        if (one_in(2)) {
            node_with_ip_.at(ip) = random_node();
            world_.core.on_neighbour(FakeRoutes::interface, address, gid_of(node_with_ip_.at(ip)),
                                     world_.now());
        } else if (one_in(2)) {
            if (world_.routes.by_ethernet.erase(address) == 0 && one_in(2))
                world_.routes.by_ethernet.insert(address);
            world_.core.on_route_changed(
                {route::Prefix{address, 32}, FakeRoutes::main_table, FakeRoutes::ethernet});
        } else {
            world_.core.on_interfaces_changed({FakeRoutes::ethernet});
            world_.core.on_route_changed(
                {route::Prefix{address, 0}, FakeRoutes::main_table, FakeRoutes::ethernet});
            ensure(world_.core.outbox().invalidations.empty(), "an unrelated change drops answers");
        }
    }

    // Both ways take time, so the SA reads its queries in any order.
    void carry(const SaSend& send)
    {
        const bool is_rough = weather_ == Weather::rough;
        if (weather_ == Weather::outage || one_in(is_rough ? 6 : 200))
            return;
        const Duration longest = is_rough ? one_of<Duration>({1ms, 100ms, longest_way}) : 2ms;
        const Time sent = world_.now();
        world_.after(span_up_to(longest), [=, this] {
            const sa::Reply reply = is_rough && one_in(6) ? sa::Reply{send.tid, sa::Status::busy}
                                                          : world_.subnet.answer(send);
            const auto deliver = [=, this, version = oracle_.version()] {
                // The kernel passes on a reply only while it waits for one.
                if (world_.now() >= sent + send.timeout)
                    return;
                const bool is_awaited = world_.port().scheduler().awaits(send.tid);
                const bool had_outage = world_.port().has_outage();
                world_.core.on_sa_reply(our_port, reply);
                if (!is_awaited)
                    return;
                last_reply_at_ = std::max(last_reply_at_, sent);
                note_reply(send.query, reply, version);
                if (had_outage) // what is still on its way back counts
                    oracle_.void_before(world_.now() - longest_way);
            };
            const Duration delay = span_up_to(longest);
            world_.after(delay, deliver);
            if (one_in(10))
                world_.after(delay + span_up_to(5s), deliver);
        });
    }

    void note_reply(const sa::Query& query, const sa::Reply& reply, Oracle::Version version)
    {
        const auto* rows = std::get_if<std::vector<Path>>(&reply.body);
        const auto* get = std::get_if<sa::GetPath>(&query);
        if (get && reply.status != sa::Status::busy)
            heard_.push_back(
                {get->query, rows ? std::optional{rows->front()} : std::nullopt, version});
        tell_oracle();
    }

    // The core reads no reply while it imports a bulk reply.
    void tell_oracle()
    {
        if (!world_.port().is_importing())
            for (const auto& [query, answer, version] : std::exchange(heard_, {}))
                oracle_.heard(query, answer, version);
    }

    [[nodiscard]] size_t node_with(const Address& address) const
    {
        return node_with_ip_.at(static_cast<uint8_t>(address.bytes().back()));
    }

    void answer_solicitations()
    {
        for (const Solicitation& wanted : std::exchange(world_.rest, {}).solicitations) {
            const size_t node = node_with(wanted.address);
            if (node < node_count && !one_in(4))
                world_.core.on_neighbour(wanted.interface, wanted.address, gid_of(node),
                                         world_.now());
        }
        world_.turn();
    }

    Subnet random_subnet()
    {
        Subnet subnet(node_count, one_of({0, 0, 2}));
        subnet.prefers_storage = one_in(2);
        subnet.first_pkey = one_of({default_pkey, limited_default_pkey});
        return subnet;
    }

    // What the client would ask the SA without us.
    [[nodiscard]] PathQuery own_query(const Request& request) const
    {
        const PortInfo port = world_.subnet.port_info();
        PathQuery query = request.hint;
        if (request.destination)
            query.dgid = gid_of(node_with(*request.destination));
        query.sgid = query.sgid ? query.sgid : gid_of(0);
        if (query.pkey)
            query.pkey = port.find_pkey(query.pkey).value();
        else if (request.destination || port.pkeys.front().is_full_member() ||
                 !port.has_several_partitions())
            query.pkey = port.pkeys.front();
        query.reversible = true;
        // What the kernel would add, and the QoS rules name.
        if (request.caller == Caller::librdmacm) {
            query.service_id = 1;
            query.has_qos_class = true;
        }
        return query;
    }

    void check_path(const Request& request, Path path, Time since, bool is_stale = false) const
    {
        ensure(world_.subnet.active, "wrong path: the port is down");
        const bool names_our_port = request.hint.sgid || request.hint.slid != Lid{};
        ensure(!request.destination || names_our_port ||
                   !world_.routes.by_ethernet.contains(*request.destination),
               "wrong path: the address is routed over Ethernet");
        const PathQuery query = own_query(request);
        // librdmacm gets the kernel's P_Key, where the oracle has the port's.
        if (request.caller == Caller::librdmacm) {
            ensure(path.pkey == (request.hint.pkey ? request.hint.pkey : default_pkey),
                   "wrong path: not the P_Key that was asked with");
            path.pkey = query.pkey;
        }
        const LeaseHolder* holder = world_.port().paths().map().holder();
        // A lease reaches the path to an alias or through a router only by its LID, and a port that
        // moves twice between two leases has had a LID that neither names.
        const bool has_own_gid = path.dgid < alias_of(0) && !path.is_routed();
        if (has_own_gid && holder && holder->lease() && (holder->is_in_force() || is_stale) &&
            request.mode != Request::Mode::query_sa)
            oracle_.check_leased_path(query, path, holder->agreed_at());
        else
            oracle_.check_path(query, path, since);
    }

    void judge(const Request& request, const Outcome& outcome)
    {
        if (request.caller == Caller::librdmacm)
            ensure(outcome.elapsed <= policy().librdmacm.addrinfo_wait, "librdmacm was held");
        ++tally_[outcome.stale ? "stale" : to_string(outcome.cause)];
        const PathPolicy& paths = policy().paths;
        const Time made = world_.now() - outcome.elapsed;
        const bool is_query_sa = request.mode == Request::Mode::query_sa;
        const auto since = [&](Duration age) {
            return is_query_sa ? made : std::min(made, world_.now() - age);
        };
        if (outcome.cause == Cause::no_path)
            oracle_.check_absence(own_query(request),
                                  since(paths.failure_age + 3 * policy().sa.timeout));
        if (!outcome)
            return;

        check_path(request, outcome.path,
                   since(paths.max_age + (outcome.stale ? paths.serve_stale : 0s)), outcome.stale);
        if (outcome.stale)
            ensure(world_.now() - last_reply_at_ > policy().sa.timeout / 2 &&
                       outcome.good_until <= world_.now(),
                   "wrong path: stale while the SA answers, or fit to be shared");
        else if (!is_query_sa)
            answered_.at(below(answered_.size())) = request;
    }

    void check_shared_table()
    {
        for (const Request& request : answered_) {
            if (const auto path = world_.table.find(request, world_.now())) {
                ++tally_["from the shared table"];
                check_path(request, *path, world_.now() - policy().paths.max_age);
            }
            if (const auto outcome = world_.table.outcome_for(request, world_.now()))
                check_path(request, outcome->path, world_.now() - policy().paths.max_age);
        }
    }

    std::mt19937_64 random_;
    Tally& tally_;
    World world_;
    Oracle oracle_;
    ModelPublisher publisher_;
    Weather weather_ = Weather::fine;
    Time last_reply_at_ = start_time; // when the latest query to be answered was sent
    World::Ticket last_ticket_ = 0;
    std::array<size_t, node_count + 4> node_with_ip_{};
    std::vector<Heard> heard_;
    std::array<Request, 32> answered_; // a sample of the requests that have had a path
};

bool parse(std::string_view text, uint64_t& number)
{
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end();
}

} // namespace
} // namespace ibr::scenario

int main(int argc, char** argv)
{
    using namespace ibr::scenario;
    uint64_t seed = 1;
    uint64_t events = 25'000;
    if (argc > 3 || (argc > 1 && !parse(argv[1], seed)) || (argc > 2 && !parse(argv[2], events))) {
        fmt::print(stderr, "usage: simulation [SEED [EVENTS]]\n");
        return 2;
    }

    Tally tally;
    for (uint64_t done = 0; done < events; ++seed) {
        uint64_t event = 0;
        try {
            Run run(seed, tally);
            for (; event < events_per_run && done < events; ++event, ++done)
                run.event();
            run.finish();
        } catch (const std::exception& error) {
            fmt::print(stderr, "{}\nto repeat: {} {} {}\n", error.what(), argv[0], seed,
                       std::min(event + 1, events_per_run));
            return 1;
        }
    }
    fmt::print("{} events\n", events);
    for (const auto& [what, count] : tally)
        fmt::print("{:>12} {}\n", count, what);
    return 0;
}

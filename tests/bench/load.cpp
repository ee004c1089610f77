// SPDX-License-Identifier: MIT
// The load generator. It checks every answer inside the timed span, exits with 1 at the first that
// is wrong or missing, and otherwise prints one JSON object.
#include "kernel_client.hpp"

#include <ibresolve.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/epoll.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <thread>

namespace bench {
namespace {

constexpr char usage[] =
    R"(usage: bench-load MODE [NAME=NUMBER]... NODE WHERE PEERS [NODE WHERE PEERS]...
  trip      one client, beside idle= others
  watch     one client that prints a line, then asks every 0.1 ms until its input ends
  clients   clients= on each server, each with one request at a time
  connect   clients= that all connect and ask before any reads its answer
  addrinfo  rdma_getaddrinfo, with source=1 or without, in threads=
  library   ibresolve_path, which must answer from the shared table
  batch     ibresolve_batch on each server
With kernel=1, clients and batch ask the node's SA for what is refused, or for all if WHERE is -.
With milliseconds= it goes round the peers for that long; without, it asks for each once.
Calls too short for the clock are timed in groups of group=.)";

using Clock = std::chrono::steady_clock;
using Handle = std::unique_ptr<ibresolve, decltype(&ibresolve_close)>;

struct Server {
    std::string where;
    std::vector<Peer> peers;
    std::unique_ptr<KernelClient> kernel;

    [[nodiscard]] bool has_daemon() const { return where != "-"; }
};

struct Job {
    std::map<std::string, size_t> numbers = {{"clients", 1}, {"group", 1},        {"idle", 0},
                                             {"kernel", 0},  {"milliseconds", 0}, {"source", 1},
                                             {"threads", 1}};
    std::vector<Server> servers;

    size_t operator[](const char* name) const { return numbers.at(name); }
    [[nodiscard]] Clock::duration duration() const
    {
        return std::chrono::milliseconds((*this)["milliseconds"]);
    }
};

struct Tally {
    size_t answers = 0;
    Clock::time_point start = Clock::now();
    Clock::time_point end = start;
    std::vector<float> nanoseconds;

    void add(Clock::time_point began, size_t count)
    {
        end = Clock::now();
        answers += count;
        nanoseconds.push_back(std::chrono::duration<float, std::nano>(end - began).count() /
                              static_cast<float>(count));
    }

    void merge(const Tally& other)
    {
        answers += other.answers;
        start = std::min(start, other.start);
        end = std::max(end, other.end);
        nanoseconds.insert(nanoseconds.end(), other.nanoseconds.begin(), other.nanoseconds.end());
    }

    void print()
    {
        std::sort(nanoseconds.begin(), nanoseconds.end());
        printf(R"({"answers": %zu, "seconds": %.9f, "median_ns": %.1f, "p99_ns": %.1f, )"
               R"("longest_ns": %.1f})"
               "\n",
               answers, std::chrono::duration<double>(end - start).count(),
               nanoseconds.at(nanoseconds.size() / 2),
               nanoseconds.at(nanoseconds.size() * 99 / 100), nanoseconds.back());
    }
};

template <typename LookUp>
Tally one_at_a_time(const Job& job, LookUp look_up)
{
    const std::vector<Peer>& peers = job.servers.front().peers;
    const size_t group = job["group"];
    const Clock::duration duration = job.duration();
    Tally tally;
    size_t next = 0;
    while (duration.count() ? tally.end < tally.start + duration : tally.answers < peers.size()) {
        const auto began = Clock::now();
        for (size_t i = 0; i < group; ++i) {
            look_up(peers[next]);
            next = next + 1 < peers.size() ? next + 1 : 0;
        }
        tally.add(began, group);
    }
    return tally;
}

// Calls work(index, ready) in each thread; ready() returns once all have called it.
template <typename Work>
Tally in_threads(size_t count, Work work)
{
    std::vector<Tally> tallies(count);
    std::barrier gate(static_cast<ptrdiff_t>(count));
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < count; ++i)
        threads.emplace_back([&, i] { tallies[i] = work(i, [&] { gate.arrive_and_wait(); }); });
    threads.clear();
    for (size_t i = 1; i < count; ++i)
        tallies[0].merge(tallies[i]);
    return tallies[0];
}

void pin_to_allowed_cpu(size_t index)
{
    cpu_set_t cpus;
    check(sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
    const size_t wanted = index % static_cast<size_t>(CPU_COUNT(&cpus));
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; ++cpu)
        if (CPU_ISSET(cpu, &cpus) && seen++ != wanted)
            CPU_CLR(cpu, &cpus);
    check(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

// Each is greeted before the next connects, since ibacm's backlog has room for one.
void add_clients(std::deque<StockClient>& clients, const Server& server, size_t count)
{
    for (size_t i = 0; i < count; ++i)
        clients.emplace_back(server.where).greet();
}

Tally trip(const Job& job)
{
    std::deque<StockClient> clients;
    add_clients(clients, job.servers.front(), job["idle"] + 1);
    return one_at_a_time(job, [&client = clients.back()](const Peer& peer) {
        client.ask(peer);
        client.check_answer();
    });
}

// It sleeps between requests, to leave the cores to the work that it is watching.
Tally watch_delays(const Job& job)
{
    const Server& server = job.servers.front();
    StockClient client(server.where);
    client.greet();
    puts("watching");
    fflush(stdout);
    Tally tally;
    const timespec pause{.tv_nsec = 100'000};
    for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
         ppoll(&input, 1, &pause, nullptr) == 0;) {
        const auto began = Clock::now();
        client.ask(server.peers.front());
        client.check_answer();
        tally.add(began, 1);
    }
    return tally;
}

// Epoll's data is the number of a client, or past those, that of a server whose kernel has news.
Tally clients(const Job& job)
{
    const size_t each = job["clients"];
    const size_t total = each * job.servers.size();
    const Clock::duration duration = job.duration();
    const int epoll = check(epoll_create1(0), "epoll_create1");
    const auto watch = [epoll](int fd, size_t data) {
        epoll_event event{.events = EPOLLIN, .data = {.u64 = data}};
        check(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    };
    std::deque<StockClient> clients;
    for (size_t i = 0; i < job.servers.size(); ++i) {
        const Server& server = job.servers[i];
        add_clients(clients, server, server.has_daemon() ? each : 0);
        if (server.kernel)
            watch(server.kernel->fd(), total + i);
    }
    for (size_t i = 0; i < clients.size(); ++i)
        watch(clients[i].fd(), i);

    std::vector<size_t> asked(job.servers.size());
    std::vector<Clock::time_point> began(total);
    size_t waiting = 0;
    Tally tally;
    const auto ask_next = [&](size_t i) {
        const Server& server = job.servers[i / each];
        size_t& next = asked[i / each];
        if (duration.count() ? tally.end >= tally.start + duration : next == server.peers.size())
            return;
        began[i] = Clock::now();
        const Peer& peer = server.peers[next++ % server.peers.size()];
        if (server.has_daemon())
            clients[i].ask(peer);
        else
            server.kernel->ask(peer, i);
        ++waiting;
    };
    const auto take_answer = [&](size_t client) {
        if (client >= total) {
            client = job.servers[client - total].kernel->check_answer();
        } else if (const auto& kernel = job.servers[client / each].kernel;
                   !clients[client].check_answer(kernel != nullptr)) {
            kernel->ask(clients[client].asked(), client);
            return;
        }
        --waiting;
        tally.add(began[client], 1);
        ask_next(client);
    };
    for (size_t i = 0; i < total; ++i)
        ask_next(i);
    std::vector<epoll_event> events(256);
    while (waiting > 0) {
        const int count = check(epoll_wait(epoll, events.data(), static_cast<int>(events.size()),
                                           patience_seconds * 1000),
                                "epoll_wait");
        if (count == 0)
            errx(1, "%zu requests got no answer", waiting);
        for (int i = 0; i < count; ++i)
            take_answer(events[static_cast<size_t>(i)].data.u64);
    }
    close(epoll);
    return tally;
}

Tally connect_at_once(const Job& job)
{
    const Server& server = job.servers.front();
    std::deque<StockClient> clients;
    Tally tally;
    for (size_t i = 0; i < job["clients"]; ++i)
        clients.emplace_back(server.where).ask(server.peers[i % server.peers.size()]);
    for (const StockClient& client : clients) {
        client.check_answer();
        tally.add(tally.start, 1);
    }
    return tally;
}

Tally addrinfo(const Job& job)
{
    sockaddr_in source{.sin_family = AF_INET, .sin_addr = own_ip};
    rdma_addrinfo hints{.ai_family = AF_INET, .ai_port_space = RDMA_PS_TCP};
    if (job["source"]) {
        hints.ai_src_len = sizeof(source);
        hints.ai_src_addr = reinterpret_cast<sockaddr*>(&source);
    }
    const auto look_up = [&](const Peer& peer) {
        rdma_addrinfo* found = nullptr;
        if (rdma_getaddrinfo(peer.text, "7471", &hints, &found) != 0 || found->ai_route_len == 0)
            errx(1, "%s: rdma_getaddrinfo gave no route", peer.text);
        peer.check(static_cast<const ibv_path_data*>(found->ai_route)->path);
        rdma_freeaddrinfo(found);
    };
    look_up(job.servers.front().peers.front()); // librdmacm starts on its first call
    return in_threads(job["threads"], [&](size_t index, auto ready) {
        pin_to_allowed_cpu(index);
        ready();
        return one_at_a_time(job, look_up);
    });
}

Handle open_handle(const Server& server)
{
    ibresolve* handle = nullptr;
    if (const int error = ibresolve_open(&handle, server.where.c_str()))
        errx(1, "%s: %s", server.where.c_str(), ibresolve_strerror(error));
    ibresolve_set_timeout(handle, patience_seconds * 1000);
    return {handle, ibresolve_close};
}

ibresolve_request request_for(in_addr destination)
{
    return {.destination = {.type = IBRESOLVE_ADDR_IPV4, .u = {.ipv4 = destination}},
            .source = {.type = IBRESOLVE_ADDR_IPV4, .u = {.ipv4 = own_ip}}};
}

void check_result(const Peer& peer, const ibresolve_result& result)
{
    if (result.error != 0)
        errx(1, "%s: %s", peer.text, ibresolve_strerror(result.error));
    peer.check(result.route.path);
}

Tally library(const Job& job)
{
    const Handle handle = open_handle(job.servers.front());
    ibresolve_request request = request_for({});
    ibresolve_result result{};
    return one_at_a_time(job, [&](const Peer& peer) {
        request.destination.u.ipv4 = peer.ip;
        ibresolve_path(handle.get(), &request, &result);
        check_result(peer, result);
        if ((result.flags & IBRESOLVE_RESULT_FROM_TABLE) == 0)
            errx(1, "%s is not in the shared table", peer.text);
    });
}

Tally batch(const Job& job)
{
    return in_threads(job.servers.size(), [&](size_t index, auto ready) {
        const Server& server = job.servers[index];
        const Handle handle = open_handle(server);
        std::vector<ibresolve_request> requests;
        for (const Peer& peer : server.peers)
            requests.push_back(request_for(peer.ip));
        std::vector<ibresolve_result> results(requests.size());
        ready();

        Tally tally;
        ibresolve_batch(handle.get(), requests.data(), results.data(), requests.size(), nullptr,
                        nullptr);
        size_t refused = 0;
        for (size_t i = 0; i < results.size(); ++i) {
            if (results[i].error != 0 && server.kernel)
                server.kernel->ask(server.peers[i], refused++);
            else
                check_result(server.peers[i], results[i]);
        }
        for (; refused > 0; --refused)
            server.kernel->check_answer();
        tally.add(tally.start, results.size());
        return tally;
    });
}

} // namespace
} // namespace bench

int main(int argc, char** argv)
{
    using namespace bench;
    const std::map<std::string_view, Tally (*)(const Job&)> modes = {
        {"trip", trip},         {"clients", clients}, {"connect", connect_at_once},
        {"addrinfo", addrinfo}, {"library", library}, {"batch", batch},
        {"watch", watch_delays}};
    Job job;
    int next = 2;
    for (const char* sign = nullptr; next < argc && (sign = strchr(argv[next], '=')); ++next) {
        const auto number = job.numbers.find(std::string(argv[next], sign - argv[next]));
        if (number == job.numbers.end())
            break;
        number->second = strtoul(sign + 1, nullptr, 10);
    }
    if (next >= argc || (argc - next) % 3 != 0 || !modes.contains(argv[1]) ||
        std::min({job["clients"], job["group"], job["threads"]}) == 0)
        errx(2, "%s", usage);
    for (; next < argc; next += 3)
        job.servers.push_back(
            {argv[next + 1], read_peers(argv[next + 2]),
             job["kernel"] ? std::make_unique<KernelClient>(argv[next]) : nullptr});
    // In the order that filled them, a server's entries would lie side by side in memory.
    if (job.duration().count() > 0)
        for (Server& server : job.servers)
            std::shuffle(server.peers.begin(), server.peers.end(),
                         std::mt19937(std::random_device{}()));
    modes.at(argv[1])(job).print();
}

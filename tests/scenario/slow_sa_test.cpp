// SPDX-License-Identifier: MIT
// Waiting must buy something: a slow SA is no slower through us, and a queue is not made longer.
#include "support.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::scenario;

namespace {

Request kernel_path_to(size_t node)
{
    Request request = owned_by(Owner::kernel, path_to(node));
    request.caller = Caller::kernel;
    request.timeout = kernel_timeout;
    return request;
}

Duration time_in_turn(World& world, size_t first, size_t count)
{
    const Time start = world.now();
    for (size_t node = first; node < first + count; ++node)
        REQUIRE(world.resolve(path_to(node)));
    return world.now() - start;
}

// Each of so many programs asks for its next path as soon as it has the last.
Duration time_side_by_side(World& world, size_t programs, size_t total)
{
    const Time start = world.now();
    size_t asked = 0;
    size_t answered = 0;
    world.on_outcome = [&](const Request&, const Outcome& outcome) {
        REQUIRE(outcome);
        ++answered;
    };
    for (; answered < total; world.run_for(100us))
        while (asked < std::min(total, answered + programs))
            world.submit(path_to(++asked));
    world.on_outcome = {};
    return world.now() - start;
}

} // namespace

TEST_CASE("with a constant delay, lookups in turn take as long as with no daemon")
{
    World world;
    const Duration delay = GENERATE(30ms, 150ms, 600ms, 1500ms);
    world.fate = always({.delay = delay});
    CHECK(time_in_turn(world, 1, 12) == 12 * delay);
    CHECK(world.queries() == 12);
    CHECK(world.queries<sa::GetClassPortInfo>() <= 1);
}

TEST_CASE("with a constant delay, 64 lookups at once take three round trips at most")
{
    World world(Subnet(600));
    const Duration delay = GENERATE(10ms, 50ms, 150ms, 280ms);
    if (GENERATE(false, true))
        world.resolve(path_to(100)); // the SA was prompt a moment ago
    world.fate = always({.delay = delay});
    const Time start = world.now();
    CHECK(burst(world, 64) == 64);
    CHECK(world.now() - start <= 3 * delay);
    CHECK(world.queries() <= 65);
}

TEST_CASE("a constant delay that begins while the port is busy stops counting as a queue")
{
    World world(Subnet(2000), without_bulk());
    world.after(1ms, [&] { world.fate = always({.delay = 150ms}); });
    const Duration with_no_daemon = 1600 / 16 * 150ms;
    CHECK(time_side_by_side(world, 16, 1600) < with_no_daemon * 1.1);
}

TEST_CASE("the window backs off from a real queue, and still keeps the SA busy")
{
    World world(Subnet(1000), without_bulk());
    const Duration service_time = GENERATE(2ms, 10ms, 40ms);
    Duration longest{};
    world.fate = [&, sa = queueing(world, service_time)](const SaSend& send) mutable {
        const Fate fate = sa(send);
        if (world.queries() > 64)
            longest = std::max(longest, fate.delay);
        return fate;
    };
    CHECK(time_side_by_side(world, 64, 500) < 500 * service_time * 1.1);
    // With no daemon it would be 64 service times.
    CHECK(longest <= SaWindow::noticeable_delay + 4 * service_time);
    CHECK(world.queries() == 500);
}

TEST_CASE("behind other nodes' queue a backlog rests, and a lone client does not")
{
    World world(Subnet(1000), policy_with([](Policy& p) {
                    p.sa.bulk = false;
                    p.request_timeout = 1h;
                }));
    // A queue is never the same twice.
    world.fate = [&](const SaSend&) {
        return Fate{.delay = 300ms + (world.now() - start_time) % 7s / 20};
    };
    std::vector<World::Ticket> backlog;
    for (size_t node = 1; node <= 900; ++node)
        backlog.push_back(world.submit(path_to(node)));
    world.run_for(20s);
    world.sent = {};
    world.run_for(20s);
    // Two at a time without a rest would be over 60.
    CHECK(world.queries() < 40);

    for (const World::Ticket ticket : backlog)
        world.cancel(ticket);
    world.run_for(700ms);
    world.fate = always({.delay = 400ms});
    CHECK(time_in_turn(world, 950, 5) == 5 * 400ms);
}

TEST_CASE("a lone client does not wait out the pause after another query's BUSY")
{
    World world;
    world.fate = always({.busy = true});
    CHECK_FALSE(world.resolve(path_to(1)));
    world.fate = always({});
    CHECK(time_in_turn(world, 2, 1) < 1ms);
}

TEST_CASE("a query that is only queued is not sent twice, and a lost one is soon sent again")
{
    World world;
    const bool is_lost = GENERATE(false, true);
    world.fate = always({.delay = 1500ms, .lost = is_lost});
    const auto ticket = world.ask(path_to(5));
    if (is_lost)
        world.fate = always({});
    CHECK(world.await(ticket).elapsed <= (is_lost ? 201ms : 1500ms));
    CHECK(world.queries() == (is_lost ? 2 : 1));
}

TEST_CASE("a late reply counts although a probe has overtaken it")
{
    World world;
    world.fate = [](const SaSend& send) {
        return std::holds_alternative<sa::GetPath>(send.query) ? Fate{.delay = 1s} : Fate{};
    };
    CHECK(time_in_turn(world, 1, 12) == 12s);
    CHECK(world.queries() <= 12 + world.core.policy().sa.retries);
}

TEST_CASE("lookups in turn do not open the window")
{
    World world;
    world.fate = queueing(world, 20ms);
    time_in_turn(world, 1, 12);
    CHECK(world.port().scheduler().window() == SaWindow::initial);
}

TEST_CASE("one BUSY gets no request refused that a growing window will serve")
{
    World world(Subnet(400), without_bulk());
    world.fate = [first = true](const SaSend&) mutable {
        return Fate{.delay = 120ms, .busy = std::exchange(first, false)};
    };
    CHECK(burst(world, 300) == 300);
}

TEST_CASE("a query that outlasts sa.timeout in the queue of a live SA is not sent again")
{
    World world;
    world.fate = queueing(world, 900ms);
    CHECK(burst(world, SaWindow::initial) == SaWindow::initial);
    CHECK(world.queries() == SaWindow::initial);
}

TEST_CASE("nor one in a queue so long that the SA is taken for dead")
{
    World world;
    world.fate = always({.delay = 3s});
    CHECK(burst(world, SaWindow::initial) == SaWindow::initial);
    CHECK(log_lines(world, "does not answer") == 1);
    CHECK(world.queries() == SaWindow::initial);
}

TEST_CASE("what a queue will not let through in time is refused early, and never sent")
{
    World world(Subnet(1000), without_bulk());
    world.fate = queueing(world, 40ms);
    const size_t answered = burst(world, 500);
    const auto waited_in_vain = std::ranges::count_if(
        world.outcomes, [](const auto& item) { return !item.second && item.second.elapsed > 1s; });
    CHECK(answered >= 80); // of the 100 that the SA can answer in four seconds
    CHECK(waited_in_vain < 100);
    CHECK(world.queries() <= answered + SaWindow::initial);
    CHECK(world.outcomes.at(499).cause == Cause::deadline);
}

TEST_CASE("another owner's too_late backlog does not get a client refused")
{
    World world(Subnet(1000), without_bulk());
    world.fate = queueing(world, 40ms);
    for (size_t node = 1; node <= 500; ++node)
        world.submit(path_to(node));
    world.run_for(1s);
    CHECK(world.resolve(kernel_path_to(600)));
}

TEST_CASE("one stall of the SA gets no patient request refused")
{
    World world(Subnet(1100), without_bulk());
    const Time thaw = world.now() + 1500ms;
    world.fate = [&](const SaSend&) {
        return Fate{.delay = std::max<Duration>(thaw - world.now(), 200us)};
    };
    CHECK(burst(world, 1024) == 1024);
}

TEST_CASE("nor does a slow SA, if a bulk query will serve it")
{
    World world(Subnet(4096));
    world.fate = always({.delay = 150ms});
    time_in_turn(world, 1, 4);
    CHECK(burst(world, 4095) == 4095);
}

TEST_CASE("the kernel does not queue for a slow SA that has no queue")
{
    World world(Subnet(2000), without_bulk());
    world.fate = always({.delay = 150ms});
    for (size_t node = 1; node <= 1000; ++node)
        world.submit(kernel_path_to(node));
    world.run_for(2s);
    size_t refused = 0;
    for (const auto& [ticket, outcome] : world.outcomes) {
        // After a refusal it asks the SA itself.
        REQUIRE(outcome.elapsed + (outcome ? 0ms : 150ms) <= 3 * 150ms);
        refused += outcome ? 0 : 1;
    }
    CHECK(world.queries() + refused == 1000);
}

TEST_CASE("an SA that is slower than the kernel waits is not asked twice for each path")
{
    World world(Subnet(64), without_bulk());
    world.fate = always({.delay = 1500ms});
    world.resolve(path_to(1));
    Request librdmacm = path_to(2, {.sgid = gid_of(0), .pkey = default_pkey});
    librdmacm.caller = Caller::librdmacm;
    CHECK(world.resolve(librdmacm).cause == Cause::sa_slow);
    const Outcome refusal = world.resolve(kernel_path_to(2));
    CHECK((!refusal && refusal.elapsed == 0s));
    CHECK(world.queries() == 1);

    world.fate = always({});
    world.run_for(11s);
    CHECK(world.resolve(kernel_path_to(2)));
}

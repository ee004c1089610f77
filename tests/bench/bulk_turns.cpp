// SPDX-License-Identifier: MIT
// Times the core's turns while it takes in a bulk reply with more rows than ibsim has nodes. It
// prints the longest turn for an empty cache, and for one in which every LID has changed.
#include "world.hpp"

#include <err.h>
#include <fmt/format.h>

namespace {

using namespace ibr;
using namespace ibr::scenario;

// Asks for paths until the core sends a bulk query, and answers it.
Duration longest_turn(World& world)
{
    std::optional<sa::Reply> bulk_reply;
    world.on_query = [&](const SaSend& send) {
        sa::Reply reply = world.subnet.answer(send);
        if (std::holds_alternative<sa::GetBulkPaths>(send.query))
            bulk_reply = std::move(reply);
        else if (!std::holds_alternative<sa::GetPath>(send.query))
            world.after(100us, [&world, reply] { world.core.on_sa_reply(our_port, reply); });
        else
            world.after(200us, [&world, send] {
                world.core.on_sa_reply(our_port, {send.tid, sa::Status::refused});
            });
    };
    const size_t nodes = world.subnet.nodes.size();
    for (size_t node = 1; node < nodes && !bulk_reply; ++node) {
        Request request = path_to(node);
        request.mode = Request::Mode::query_sa;
        world.ask(request);
        world.run_for(300us);
    }
    if (!bulk_reply)
        errx(1, "the core sent no bulk query");

    world.pauses_for_unfinished_work = true;
    Duration longest{};
    do {
        const auto began = std::chrono::steady_clock::now();
        if (bulk_reply)
            world.core.on_sa_reply(our_port, *std::exchange(bulk_reply, std::nullopt));
        world.next_turn();
        longest = std::max(longest, std::chrono::steady_clock::now() - began);
    } while (world.core.has_unfinished_work());

    const Outcome last = world.resolve(path_to(nodes - 1));
    if (last.id || last.path.dlid != world.subnet.nodes.back().lid)
        errx(1, "the bulk reply is not in the cache");
    return longest;
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc != 2)
        errx(2, "usage: bench-bulk-turns PORTS");
    World world{Subnet(std::stoul(argv[1]))};
    const Duration filling = longest_turn(world);

    auto& nodes = world.subnet.nodes;
    std::reverse(nodes.begin() + 1, nodes.end());
    world.run_for(1s);
    const Duration changing = longest_turn(world);
    fmt::print("{{\"new\": {}, \"changed\": {}}}\n", filling.count(), changing.count());
} catch (const std::exception& error) {
    errx(1, "%s", error.what());
}

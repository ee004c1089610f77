// SPDX-License-Identifier: MIT
// Prints one simulated launch as JSON, for the benchmark.
#include "identifiers.hpp"
#include "launch.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

int main(int argc, char** argv)
try {
    ibr::scenario::LaunchPlan plan;
    CLI::App app{"Estimates an all-to-all job launch."};
    app.option_defaults()->always_capture_default();
    app.add_option("nodes", plan.nodes)->required()->check(CLI::Range(2, +ibr::max_unicast_lid));
    app.add_option("--sample", plan.sample, "the most nodes to run")->check(CLI::PositiveNumber);
    app.add_option("--programs", plan.programs, "on each node, asking through the kernel; 0: warm");
    app.add_option("--query-us", plan.query_us, "the SA's time for a query")
        ->check(CLI::PositiveNumber);
    app.add_option("--row-us", plan.row_us, "and for a row of a bulk reply")
        ->check(CLI::PositiveNumber);
    CLI11_PARSE(app, argc, argv);

    const auto result = ibr::scenario::simulate_launch(plan);
    fmt::print(
        R"({{"sampled": {}, "finished": {}, "seconds": {:.2f}, "queries": {:.0f}, )"
        R"("kernel_queries": {:.0f}, "bulk_queries": {:.0f}, "longest_wait_seconds": {:.2f}}})"
        "\n",
        result.sampled, result.finished, result.seconds, result.queries, result.kernel_queries,
        result.bulk_queries, result.longest_wait_seconds);
} catch (const std::exception& error) {
    std::fprintf(stderr, "launch-estimate: %s\n", error.what());
    return EXIT_FAILURE;
}

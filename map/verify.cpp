// SPDX-License-Identifier: MIT
// The `verify` command, which compares a map's whole matrix of paths with the SA's.
#include "subcommands.hpp"

#include "comparison.hpp"
#include "local_port.hpp"
#include "sa_key.hpp"
#include "spending.hpp"
#include "stored_files.hpp"
#include "survey.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <thread>

namespace ibr::fabric {
namespace {

constexpr size_t max_mismatches_shown = 10;
constexpr std::chrono::seconds progress_period{10};
constexpr int most_attempts = 5;
constexpr std::chrono::seconds pause_after_failure{1};

// A large subnet takes hours, in which the SA is likely to miss a query or be busy with a sweep.
template <typename Work>
auto patiently(const SaReader& sa, Pacer& pacer, Work work)
{
    for (int attempt = 1;; ++attempt) {
        std::this_thread::sleep_until(pacer.rested_at());
        try {
            const Spending spending(pacer, sa);
            return work();
        } catch (const SaFailure& failure) {
            if (attempt == most_attempts)
                throw;
            fmt::print(stderr, "Trying again: {}\n", failure.what());
            std::this_thread::sleep_for(pause_after_failure);
        }
    }
}

// The map is made whatever OpenSM's settings are, since this is how one finds out whether it is
// right.
StoredMap survey_for_verifying(SaReader& sa, Pacer& pacer, const SmOptions& options)
{
    opensm::SettingsWatch opensm(options.opensm);
    const opensm::Settings& settings = opensm.look(sa.port().gid().guid);
    SaKey key(options);
    const Survey survey = patiently(sa, pacer, [&] {
        return take_survey(sa, {key.accepted_by(sa, opensm), settings.dropped_sls});
    });
    if (!survey.objection.empty())
        throw std::runtime_error(survey.objection);
    if (!settings.objection.empty())
        fmt::print("The publisher would give no paths: {}\n", printable(settings.objection));
    return {Lease{.has_qos = survey.has_qos, .named = settings.named}, survey.map};
}

// A node's folder has a lease for each of its subnets.
StoredMap stored_map_of(const PortInfo& port, const std::string& path)
{
    for (const std::string& file : files_at(path))
        if (StoredMap stored = read_stored_map(file, {});
            stored.map->directory.find(port.gid().guid) &&
            (!stored.lease || stored.lease->sm_lid == port.sm_lid))
            return stored;
    throw std::runtime_error(
        fmt::format("{} has no map of the subnet of {} and its present SM", path, port.name()));
}

} // namespace

bool verify(const VerifyOptions& options)
{
    SaCost cost;
    SaReader sa(find_local_port(options.sm.port), cost);
    Pacer pacer(options.sa_percent / 100);
    const StoredMap subject = options.path.empty() ? survey_for_verifying(sa, pacer, options.sm)
                                                   : stored_map_of(sa.port(), options.path);
    const Lease lease = subject.lease.value_or(Lease{});
    Comparison comparison(subject.map);
    std::vector<Row> rows = comparison.rows();
    std::shuffle(rows.begin(), rows.end(), std::random_device{});
    rows.resize(std::min(rows.size(), options.rows));

    Time next_progress = std::chrono::steady_clock::now() + progress_period;
    uint64_t compared = 0;
    uint64_t differing = 0;
    for (size_t done = 0; done < rows.size(); ++done) {
        const Tally tally = patiently(
            sa, pacer, [&] { return comparison.compare(sa, rows[done], lease, SIZE_MAX); });
        compared += tally.compared;
        for (const Mismatch& mismatch : tally.mismatches)
            if (++differing <= max_mismatches_shown)
                fmt::print("Differs: {}\n", to_string(mismatch));
        if (const Time now = std::chrono::steady_clock::now(); now >= next_progress) {
            next_progress = now + progress_period;
            fmt::print(stderr, "{} of {} rows\n", done + 1, rows.size());
        }
    }
    if (compared == 0)
        throw std::runtime_error("the map has no paths to compare");
    fmt::print("Compared {} in {} of {} with the SA: {}.\n", count_text(compared, "path"),
               rows.size(), count_text(comparison.rows().size(), "row"),
               count_text(differing, "differs", "differ"));
    return differing == 0;
}

} // namespace ibr::fabric

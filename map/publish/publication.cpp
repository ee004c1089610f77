// SPDX-License-Identifier: MIT
// Decides in each round whether to survey the subnet, and what to publish.
#include "publication.hpp"

#include "log.hpp"
#include "map_file.hpp"
#include "spending.hpp"
#include "text.hpp"

#include <utility>

namespace ibr::fabric {
namespace {

// Shares of the SA's time. While nothing changes, only the last two are spent. An audit is a survey
// without a cause.
constexpr double share_after_changes = 0.2;
constexpr double share_of_audits = 0.02;
constexpr double share_of_rows = 0.015;

constexpr unsigned rounds_between_rows = 3;
constexpr size_t witnesses_per_round = 4;
constexpr size_t rows_before_publishing = 4;
constexpr size_t single_queries_per_row = 128;

// A new port asks the SA for all its paths until a map has it. Every node downloads a new map, so
// one port alone gets one only after this time.
constexpr std::chrono::hours longest_wait_for_map{1};

WallTime wall_clock()
{
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

bool fits_in_a_lease(const Difference& difference, const Survey& survey)
{
    const size_t limit =
        std::clamp<size_t>(survey.map->directory.ports.size() / 32, 4, Lease::max_changed_ports);
    return !difference.everything && difference.ports.size() <= limit;
}

} // namespace

Publication::Publication(const PublisherParts& parts, const PortInfo& port)
    : parts_(parts), draft_(port, parts.options.lease, parts.folder.last_generation()),
      sweeps_(parts.options.lease / 3), after_changes_(Pacer::of_pairs(share_after_changes)),
      audits_(share_of_audits, parts.options.lease / 3),
      rows_(share_of_rows, parts.options.interval * rounds_between_rows)
{
}

void Publication::run_round(SaReader& sa)
{
    const Moment now = poll(sa);
    follow_settings(sa.port());
    if (!needs_survey_ && !audits_.is_rested(now.steady)) {
        spot_check(sa);
        if (!needs_survey_)
            renew(now);
        return;
    }
    // A survey in the middle of a sweep is mostly wasted, but an SM may never stop sweeping.
    const bool awaits_sweep =
        now.is_sweeping && now.steady < renewed_at_ + parts_.options.lease / 3;
    if (!needs_survey_ || (after_changes_.allows_a_pair(now.steady) && !awaits_sweep))
        survey(sa, now);
}

Publication::Moment Publication::poll(SaReader& sa)
{
    Moment asked{std::chrono::steady_clock::now(), wall_clock()};
    const SmInfoRecord master = sa.master();
    if (master.guid != sa.port().gid().guid)
        throw SaFailure("another port's SM is the master");
    const auto activity = sweeps_.note(master.activity, asked.steady, asked.wall);
    asked.is_sweeping = activity == SweepDetector::Activity::heavy;
    if (activity != SweepDetector::Activity::none)
        needs_survey_ = has_unread_sweep_ = true;
    if (!has_unread_sweep_ && !sweeps_.is_settling(asked.steady))
        is_policy_settling_ = false;
    return asked;
}

void Publication::follow_settings(const PortInfo& port)
{
    const opensm::Settings& settings = parts_.opensm.look(port.gid().guid);
    needs_survey_ |= settings != settings_;
    // After a restart, the SM's count of SMPs may by chance be the same as before.
    has_unread_sweep_ |= !settings_.process.empty() && settings.process != settings_.process;
    settings_ = settings;
}

// OpenSM loads its policy near the end of a sweep, which may come after a pause. So if its files
// have changed, every trailing activity counts as a change of policy too. The SM may never fall
// silent, so this holds even if the sweep has not ended, but then no file counts as loaded.
void Publication::follow_sweep(const PortInfo& port, bool has_ended)
{
    has_unread_sweep_ = !has_ended;
    is_policy_settling_ |= parts_.opensm.on_sweep(has_ended ? sweeps_.before_sweep() : WallTime{});
    policy_may_have_changed_ |= is_policy_settling_;
    follow_settings(port);
}

void Publication::survey(SaReader& sa, const Moment& start)
{
    // The wait for a reply to a wrong key costs the SA nothing, so it is not charged.
    const std::optional<uint64_t> sa_key = parts_.sa_key.accepted_by(sa, parts_.opensm);
    const bool is_audit = !std::exchange(needs_survey_, false);
    const Spending as_audit(audits_, sa);
    std::optional<Spending> as_change;
    if (!is_audit)
        as_change.emplace(after_changes_, sa);

    Moment agreed = start;
    const auto keep_lease_alive = [&] {
        if (!is_audit || needs_survey_ ||
            std::chrono::steady_clock::now() < agreed.steady + parts_.options.interval)
            return;
        if (const Moment now = poll(sa); !needs_survey_)
            renew(agreed = now);
    };
    const auto survey = std::make_shared<const Survey>(
        take_survey(sa, {sa_key, settings_.dropped_sls, keep_lease_alive}));
    ++parts_.stats.surveys;
    parts_.stats.last_survey_wait = as_audit.so_far();
    sweeps_.set_size(survey->switches, survey->physical_ports, settings_.sweep_interval);

    Tally recheck;
    if (suspect_)
        recheck = Comparison(survey->map).compare(sa, *suspect_, lease_for(*survey));
    const Moment end = poll(sa);
    const bool was_undisturbed = !needs_survey_;
    if (has_unread_sweep_)
        follow_sweep(sa.port(), was_undisturbed);

    if (recheck.mismatches.empty()) {
        suspect_.reset();
        disagreement_.reset();
    } else if (was_undisturbed) {
        parts_.stats.mismatches += disagreement_ ? 0 : 1;
        disagreement_ = recheck.mismatches.front();
    } else if (!disagreement_) {
        return; // the sweep may explain it
    }

    const std::shared_ptr<const Survey> previous = std::exchange(latest_, survey);
    const Difference news =
        previous ? difference_between(*previous, *survey) : Difference{.everything = true};
    policy_may_have_changed_ |= news.everything || (settings_.engine_may_choose_sl &&
                                                    previous->forwarding != survey->forwarding);
    if (amend_lease(*survey, news) || publish_map(sa, survey, news))
        renew(was_undisturbed ? end : agreed);
    else
        needs_survey_ = true;
}

std::string Publication::objection_to(const Survey& survey) const
{
    if (!settings_.objection.empty())
        return settings_.objection;
    if (survey.has_qos && !settings_.may_have_qos)
        return "the SA has QoS on, but OpenSM's settings do not, so they are not the ones in "
               "force; restart OpenSM";
    if (!survey.objection.empty())
        return survey.objection;
    if (disagreement_)
        return "the SA chooses paths in a way that the map does not know: " +
               to_string(*disagreement_);
    return {};
}

// What a new map of this survey would be used under.
Lease Publication::lease_for(const Survey& survey) const
{
    return {.has_qos = survey.has_qos, .named = settings_.named};
}

void Publication::set_policy(const Survey& survey, const std::string& objection, WallTime now)
{
    if (!objection.empty() && objection != draft_.lease().withheld)
        log::warning("publishing no paths: {}", objection);
    draft_.set_policy(survey.has_qos, settings_.named, objection, now);
}

// Returns false if the lease cannot say all that differs from the published map.
bool Publication::amend_lease(const Survey& survey, const Difference& news)
{
    const WallTime now = wall_clock();
    const std::string objection = objection_to(survey);
    if (!published_ || published_->has_paths != objection.empty() ||
        (published_->has_paths && draft_.has_port_waiting_since(now - longest_wait_for_map)))
        return false;
    const Difference outdated = difference_between(*published_->survey, survey);
    if (!fits_in_a_lease(outdated, survey))
        return false;

    const uint64_t generation = draft_.lease().generation;
    draft_.list_ports(outdated.ports, news.ports, survey.map->directory, now);
    if (draft_.lease().generation != generation)
        log::info("generation {}: {} from the map", draft_.lease().generation,
                  count_text(outdated.ports.size(), "port differs", "ports differ"));
    set_policy(survey, objection, now);
    if (std::exchange(policy_may_have_changed_, false)) {
        draft_.change_policy(now);
        log::info("generation {}: the SM's policy may have changed", draft_.lease().generation);
    }
    return true;
}

// A reroute during a survey could spoil a whole group of paths, so two surveys in a row must agree.
// Returns false if another is needed.
bool Publication::publish_map(SaReader& sa, const std::shared_ptr<const Survey>& survey,
                              const Difference& news)
{
    if (!fits_in_a_lease(news, *survey))
        return false;
    const std::string objection = objection_to(*survey);
    Comparison comparison(survey->map);
    for (size_t row = 0; row < rows_before_publishing && objection.empty(); ++row) {
        suspect(comparison.compare(sa, comparison.random_row(), lease_for(*survey),
                                   single_queries_per_row));
        if (suspect_)
            return false;
    }

    const Hash hash = parts_.folder.set_map(
        objection.empty() ? encode_map(*survey->map) : encode_map(without_paths(*survey->map)));
    const WallTime now = wall_clock();
    const Directory& directory = survey->map->directory;
    set_policy(*survey, objection, now);
    draft_.start_map(hash, now);
    draft_.list_ports(news.ports, news.ports, directory, now);
    needs_survey_ |= !news.ports.empty();
    policy_may_have_changed_ = false;
    published_.emplace(Published{survey, objection.empty(), std::move(comparison)});

    ++parts_.stats.maps;
    parts_.stats.ports = directory.ports.size();
    parts_.stats.map_size = parts_.folder.map_size();
    log::info("generation {}: a new map of {} and {} of paths, in {} bytes",
              draft_.lease().generation, count_text(directory.ports.size(), "port"),
              count_text(objection.empty() ? directory.answers.size() : 0, "group"),
              parts_.folder.map_size());
    return true;
}

void Publication::spot_check(SaReader& sa)
{
    if (!published_ || !published_->has_paths)
        return;
    Comparison& comparison = published_->comparison;
    const auto& witnesses = published_->survey->witnesses;
    for (size_t i = 0; i < std::min(witnesses_per_round, witnesses.size()); ++i) {
        const auto place = static_cast<ptrdiff_t>(next_witness_++ % witnesses.size());
        suspect(
            comparison.compare(sa, std::next(witnesses.begin(), place)->second, draft_.lease()));
    }
    if (rows_.is_rested(std::chrono::steady_clock::now())) {
        const Spending spending(rows_, sa);
        suspect(comparison.compare(sa, comparison.random_row(), draft_.lease(),
                                   single_queries_per_row));
    }
}

// Mostly a mismatch only means that a sweep has just begun. The next survey tells.
void Publication::suspect(const Tally& tally)
{
    parts_.stats.paths_compared += tally.compared;
    if (tally.mismatches.empty())
        return;
    suspect_ = tally.mismatches.front().query;
    needs_survey_ = true;
}

void Publication::renew(const Moment& agreed)
{
    renewed_at_ = agreed.steady;
    draft_.renew(agreed.wall);
    parts_.folder.write(draft_.lease());
    parts_.stats.lease = draft_.lease();
}

} // namespace ibr::fabric

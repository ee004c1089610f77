// SPDX-License-Identifier: MIT
// Keeps a map and its lease true to the SA, for as long as this host's SM is the master.
#pragma once

#include "comparison.hpp"
#include "difference.hpp"
#include "lease_draft.hpp"
#include "metrics.hpp"
#include "published_folder.hpp"
#include "sa_key.hpp"
#include "sweep_detector.hpp"

namespace ibr::fabric {

// What outlives a Publication.
struct PublisherParts {
    const PublishOptions& options;
    PublishedFolder& folder;
    opensm::SettingsWatch& opensm;
    SaKey& sa_key;
    PublisherStats& stats;
};

// The lease is renewed only on evidence: either a survey agrees with the map, or one did and the SM
// has made no heavy sweep since. Whenever that is in doubt, the lease is simply left to run.
class Publication {
public:
    Publication(const PublisherParts& parts, const PortInfo& port);

    // Call once in each interval. Throws SaFailure and WriteFailure.
    void run_round(SaReader& sa);
    // Call after any failure but a WriteFailure, because a change may have been missed.
    void lose_track() { needs_survey_ = true; }

private:
    struct Moment {
        Time steady;
        WallTime wall;
        bool is_sweeping = false;
    };

    struct Published {
        std::shared_ptr<const Survey> survey;
        bool has_paths = false;
        Comparison comparison;
    };

    Moment poll(SaReader& sa);
    void follow_settings(const PortInfo& port);
    void follow_sweep(const PortInfo& port, bool has_ended);
    void survey(SaReader& sa, const Moment& start);
    void spot_check(SaReader& sa);
    void suspect(const Tally& tally);
    [[nodiscard]] std::string objection_to(const Survey& survey) const;
    [[nodiscard]] Lease lease_for(const Survey& survey) const;
    void set_policy(const Survey& survey, const std::string& objection, WallTime now);
    bool amend_lease(const Survey& survey, const Difference& news);
    bool publish_map(SaReader& sa, const std::shared_ptr<const Survey>& survey,
                     const Difference& news);
    void renew(const Moment& agreed);

    PublisherParts parts_;
    LeaseDraft draft_;
    SweepDetector sweeps_;
    Pacer after_changes_;
    Pacer audits_;
    Pacer rows_;

    opensm::Settings settings_;
    std::optional<Published> published_;
    std::shared_ptr<const Survey> latest_;
    Time renewed_at_{};
    size_t next_witness_ = 0;

    bool needs_survey_ = true;
    bool has_unread_sweep_ = false;        // no undisturbed survey has followed it yet
    bool policy_may_have_changed_ = false; // and the lease does not yet say so
    bool is_policy_settling_ = false;      // OpenSM may still be loading edited files

    // A path on which the SA has disagreed. It is asked again after each survey, and for as long as
    // the SA still disagrees, no paths are published.
    std::optional<PathQuery> suspect_;
    std::optional<Mismatch> disagreement_;
};

} // namespace ibr::fabric

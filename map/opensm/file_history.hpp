// SPDX-License-Identifier: MIT
// Keeps every version of one file that OpenSM may have loaded.
#pragma once

#include "objection.hpp"
#include "state_file.hpp"

#include <algorithm>

namespace ibr::opensm {

// A process's start and a file's ctime are each rounded down, by as much as 10 ms. Without some
// tolerance, a file that was written just before OpenSM started would seem newer than it.
inline constexpr std::chrono::milliseconds clock_tolerance{20};

template <typename Reading>
class FileHistory {
public:
    using Read = Reading (*)(std::string_view);

    struct Version {
        Reading reading;
        bool exists = false;
        fabric::Hash digest{}; // zero if the file is missing
        Time since;
    };

    FileHistory(FileName name, Read read) : reader_(std::move(name)), read_(read) {}

    [[nodiscard]] const FileName& name() const { return reader_.name(); }
    // The oldest is first. It is empty until the file has been read.
    [[nodiscard]] const std::vector<Version>& versions() const { return versions_; }
    // When the file was last written, even if with the same contents.
    [[nodiscard]] Time changed() const { return changed_; }
    // Why the last look failed, as an objection.
    [[nodiscard]] const std::string& problem() const { return problem_; }
    // Whether OpenSM may have loaded a version that is not listed.
    [[nodiscard]] bool has_gap() const { return has_gap_; }
    // Whether the newest version is known to be the loaded one.
    [[nodiscard]] bool is_settled() const { return is_settled_ && problem_.empty(); }

    void look(const Process& process, const StateFile& state)
    {
        const Time began = std::chrono::system_clock::now();
        try {
            if (versions_.empty())
                require_shared(name(), process);
            if (const auto sighting = reader_.read_if_changed()) {
                const auto digest = sighting->text ? digest_of(*sighting->text) : fabric::Hash{};
                if (versions_.empty())
                    see_first(*sighting, digest, process, state);
                else
                    see_again(*sighting, digest);
                changed_ = sighting->changed;
            }
            problem_.clear();
            last_look_ = began;
        } catch (const Objection& objection) {
            problem_ = objection.what();
        }
    }

    // OpenSM has read the file since this time. Returns whether that is known to have left it with
    // a listed version, which is then the first.
    bool on_reload(Time not_before)
    {
        const auto loaded =
            std::find_if(versions_.rbegin(), versions_.rend(),
                         [&](const Version& version) { return version.since < not_before; });
        if (!problem_.empty() || loaded == versions_.rend() || not_before <= gap_ended_)
            return false;
        versions_.erase(versions_.begin(), std::prev(loaded.base()));
        has_gap_ = false;
        is_settled_ = versions_.size() == 1;
        return true;
    }

private:
    static constexpr size_t max_versions = 64;

    void add(const Sighting& sighting, const fabric::Hash& digest, Time since)
    {
        versions_.push_back({sighting.text ? read_(*sighting.text) : Reading{},
                             sighting.text.has_value(), digest, since});
    }

    void note_gap(Time ended)
    {
        has_gap_ = true;
        is_settled_ = false;
        gap_ended_ = std::max(gap_ended_, ended);
    }

    void see_first(const Sighting& sighting, const fabric::Hash& digest, const Process& process,
                   const StateFile& state)
    {
        add(sighting, digest, std::min(sighting.changed, std::chrono::system_clock::now()));
        const Vouch vouch = sighting.changed < process.started() + clock_tolerance
                                ? Vouch::loaded
                                : state.vouch_for(name(), digest, sighting.changed);
        is_settled_ = vouch == Vouch::loaded;
        if (vouch == Vouch::none)
            note_gap(versions_.back().since);
    }

    void see_again(const Sighting& sighting, const fabric::Hash& digest)
    {
        // A date that is not between the two looks is that of another clock, or of a file whose
        // folder was moved into place.
        const Time now = std::chrono::system_clock::now();
        const bool is_recent = sighting.changed + clock_tolerance >= last_look_;
        const Time since = is_recent ? std::min(std::max(sighting.changed, last_look_), now) : now;

        if (!problem_.empty() && is_recent) // it changed while it could not be read
            note_gap(since);
        if (digest == versions_.back().digest)
            return;
        add(sighting, digest, since);
        is_settled_ = false;
        if (versions_.size() > max_versions) {
            versions_.erase(versions_.begin());
            note_gap(versions_.front().since);
        }
    }

    FileReader reader_;
    Read read_;
    std::vector<Version> versions_;
    std::string problem_;
    bool has_gap_ = false;
    bool is_settled_ = false;
    Time changed_;
    Time gap_ended_;
    Time last_look_; // that succeeded
};

} // namespace ibr::opensm

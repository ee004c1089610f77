// SPDX-License-Identifier: MIT
// The publisher's loop: its port, its rounds, and what it does after a failure.
#include "publisher.hpp"

#include "files.hpp"
#include "local_port.hpp"
#include "log.hpp"
#include "out_of_memory.hpp"
#include "publication.hpp"
#include "secret_file.hpp"

#include <thread>
#include <utility>

namespace ibr::fabric {
namespace {

opensm::WatchOptions watch_options(const PublishOptions& options)
{
    opensm::WatchOptions watch = options.sm.opensm;
    watch.state_file = options.runtime_folder + "/opensm-files";
    return watch;
}

class Publisher {
public:
    explicit Publisher(const PublishOptions& options)
        : options_(options), folder_(options.folder, read_private_key(options.key_file)),
          lock_(lock_folder(options.runtime_folder, "ibresolved-map publish")),
          opensm_(watch_options(options)), sa_key_(options.sm)
    {
    }

    // Returns when the next round is due.
    Time run_round()
    {
        const Time start = std::chrono::steady_clock::now();
        try {
            if (sa_ || connect()) {
                publication_.value().run_round(sa_.value());
                note_progress();
            }
        } catch (const WriteFailure& error) {
            // We still follow the SA, so a full disk need not cost it a survey in every round.
            note_failure(error);
        } catch (const std::runtime_error& error) {
            note_failure(error);
            sa_.reset();
            sa_key_.doubt();
            if (publication_)
                publication_->lose_track();
        }
        write_metrics();
        // Reading a port costs its adapter a firmware command for each P_Key.
        return start + (sa_ ? options_.interval : 2 * options_.interval);
    }

private:
    // Returns false if another host's SM is the master.
    bool connect()
    {
        stats_.is_master = false;
        const PortInfo port = find_local_port(options_.sm.port);
        stats_.is_master = runs_master_sm(port);
        if (!stats_.is_master || port.gid() != port_.gid() || port.lid != port_.lid) {
            publication_.reset();
            stats_.lease.reset();
        }
        port_ = port;
        if (!stats_.is_master) {
            // A standby must already know OpenSM's files, in case they are edited before it takes
            // over.
            opensm_.look(port.gid().guid);
            condition_.set(LogLevel::info,
                           fmt::format("the master SM is at LID {}, and not on this host; waiting",
                                       raw(port.sm_lid)));
            return false;
        }
        sa_.emplace(port, stats_.sa);
        if (!publication_)
            publication_.emplace(PublisherParts{options_, folder_, opensm_, sa_key_, stats_}, port);
        return true;
    }

    void note_failure(const std::exception& error)
    {
        ++stats_.failures;
        condition_.set(LogLevel::warning,
                       fmt::format("not renewing the lease: {}", reason_of(error)));
    }

    void note_progress()
    {
        if (stats_.lease &&
            stats_.lease->agreed_at != std::exchange(agreed_at_, stats_.lease->agreed_at))
            condition_.set(LogLevel::info, fmt::format("publishing the subnet of {} in {}",
                                                       port_.name(), options_.folder));
    }

    void write_metrics()
    try {
        if (!options_.metrics_file.empty())
            replace_file(options_.metrics_file, metrics_text(stats_, options_.sm.port));
        metrics_condition_.clear();
    } catch (const std::system_error& error) {
        metrics_condition_.set(LogLevel::warning, fmt::format("no metrics: {}", error.what()));
    }

    const PublishOptions& options_;
    PublishedFolder folder_;
    Fd lock_; // two publishers would double the load on the SA
    opensm::SettingsWatch opensm_;
    SaKey sa_key_;
    PublisherStats stats_;

    PortInfo port_;
    std::optional<SaReader> sa_;
    std::optional<Publication> publication_;
    WallTime agreed_at_{};
    log::Condition condition_;
    log::Condition metrics_condition_;
};

} // namespace

void publish(const PublishOptions& options)
{
    Publisher publisher(options);
    for (;;)
        std::this_thread::sleep_until(publisher.run_round());
}

} // namespace ibr::fabric

// SPDX-License-Identifier: MIT
// Holds one port's lease: decides which offers to take, how long each lasts, and what has changed
// from one to the next.
#pragma once

#include "context.hpp"
#include "paths/map_offer.hpp"

namespace ibr {

// What may have changed since the previous lease.
struct LeaseNews {
    bool everything = false;
    std::optional<Time> everything_before; // if there was no previous lease
    std::set<Guid> ports;
    std::set<Lid> lids; // which those ports had or have, for the sake of their alias GUIDs
};

// A bad offer does not end the lease in force, whose promise still holds. It is remembered as the
// reason why that lease was not renewed.
class LeaseHolder {
public:
    // The publisher's clock and ours may differ by this much.
    static constexpr std::chrono::seconds clock_tolerance{1};

    explicit LeaseHolder(Context& context) : context_(context) {}

    // Returns nothing unless the offer is a new lease, and has been taken.
    std::optional<LeaseNews> take(const MapOffer& offer);

    // These are null until a lease has been taken. A lease stays here after it has lapsed.
    [[nodiscard]] const fabric::Lease* lease() const { return held_.lease.get(); }
    [[nodiscard]] const fabric::MapView* view() const { return held_.view.get(); }

    [[nodiscard]] Time agreed_at() const { return agreed_at_; }
    [[nodiscard]] Time expiry() const { return expiry_; }
    [[nodiscard]] bool is_in_force() const { return context_.now < expiry_; }
    // Whether the SA agreed with the lease after this time, even if the clocks differ a little.
    [[nodiscard]] bool is_later_than(Time time) const;
    [[nodiscard]] const MapVerdict& why_not_renewed() const { return why_not_renewed_; }

private:
    [[nodiscard]] Time local_time(fabric::WallTime time) const;
    [[nodiscard]] Time expiry_of(const fabric::Lease& lease) const;
    [[nodiscard]] std::optional<MapVerdict> refuse(const fabric::Lease& offered) const;
    [[nodiscard]] LeaseNews news_in(const fabric::Lease& offered) const;

    Context& context_;
    LeasedMap held_;
    Time agreed_at_ = Time::min();
    Time expiry_ = Time::min();
    MapVerdict why_not_renewed_;

    // Each lease is judged once. Otherwise one from the future would come into force when it is
    // old, and one in force would last longer if the clock were set back.
    std::shared_ptr<const fabric::Lease> last_judged_;
    MapVerdict last_verdict_;

    // How much of each lease this port uses. If the publisher dies, the nodes then turn to the SA
    // one after another.
    double share_of_lease_ = 0;
};

} // namespace ibr

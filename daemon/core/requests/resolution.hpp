// SPDX-License-Identifier: MIT
// One attempt to answer a request: name, source, address and path, in that order.
#pragma once

#include "requests/start_chooser.hpp"

namespace ibr {

struct PathWait {
    PortId port{};
    PathQuery query;

    bool operator==(const PathWait&) const = default;
};

// The lookup that a request waits for: of a name, an address or a path. With none of them, it waits
// for a suspended port.
using Wait = std::variant<std::monostate, Address, AddressKey, PathWait>;

// Takes a request as far as the caches allow. A request that has waited gets a new Resolution,
// which starts from the beginning. So it keeps nothing that it learned before an invalidation.
class Resolution {
public:
    Resolution(const ResolverParts& parts, const Request& request, const LookupOptions& options,
               Outcome& outcome)
        : parts_(parts), request_(request), options_(options), outcome_(outcome)
    {
    }

    // Fills the outcome, which must be empty but for its trace. Its cause is Cause::pending if the
    // request must wait.
    void run();

    [[nodiscard]] const Wait& wait() const { return wait_; }
    // Whether another request already waits for the same lookup.
    [[nodiscard]] bool merged() const { return merged_; }

private:
    Cause resolve();
    [[nodiscard]] bool is_known_by_name() const;
    StageResult<std::vector<Address>> ask_system_resolver();
    Cause translate_name(std::vector<Start>& starts);
    Cause list_rails();
    [[nodiscard]] bool may_try_other_rails() const;
    Cause try_addresses_of_listed_name(const Endpoint& endpoint, Cause cause);
    Cause try_in_turn(std::span<const Start> starts, Cause cause);
    Cause resolve_from(const Start& start);
    [[nodiscard]] bool leaves_partition_open() const;
    Cause check_omissions(Port& port);
    bool leaves_to_kernel(const Path& path);
    Cause find_gid(const Endpoint& endpoint, const Address& destination, bool& is_own);
    Cause find_path(Port& port, const Start& start, bool is_own_address);

    template <typename Value, typename MakeWait>
    Cause take(const StageResult<Value>& found, MakeWait make_wait);
    template <typename Describe>
    void note(std::string_view stage, Cause cause, Describe describe);

    const ResolverParts& parts_;
    const Request& request_;
    const LookupOptions& options_;
    Outcome& outcome_;
    StartChooser chooser_{parts_, request_};
    unsigned attempt_ = 0; // the number of the present start
    Wait wait_;
    bool merged_ = false;
};

} // namespace ibr

// SPDX-License-Identifier: MIT
// Wraps libibresolve in C++ types, for the commands that use only ACM.
#pragma once

#include "commands.hpp"
#include "problem.hpp"

#include <functional>
#include <memory>

namespace ibr::cli {

// One lookup of a batch.
struct Target {
    std::string destination;
    const ibv_path_record* hint = nullptr; // if set, it replaces the command line's
};

struct Answer {
    std::optional<Problem> problem;
    Path path;
    ibv_path_record record{};
    std::string source; // if the daemon chose one
    bool from_table = false;
    double seconds = 0;
};

struct EndpointName {
    unsigned index = 0;
    Guid device_guid{};
    unsigned port_number = 0;
    Pkey pkey;
    JSON_FIELDS(index, device_guid, port_number, pkey)
};

struct EndpointInfo {
    json::Inline<EndpointName> name;
    std::string provider;
    std::vector<std::string> addresses;
    JSON_FIELDS(name, provider, addresses)
};

// ibacm's seven counters.
struct Counters {
    uint64_t error = 0;
    uint64_t resolve = 0;
    uint64_t no_data = 0;
    uint64_t address_query = 0;
    uint64_t address_cache = 0;
    uint64_t route_query = 0;
    uint64_t route_cache = 0;
    JSON_FIELDS(error, resolve, no_data, address_query, address_cache, route_query, route_cache)
};

// Asks with the source and constraints of the command line. Throws Failure if the daemon does not
// answer.
class Library {
public:
    explicit Library(const Options& options);

    Answer resolve(const std::string& destination, uint32_t flags);
    std::vector<EndpointInfo> endpoints();
    // Endpoint 0 stands for the total.
    Counters counters(unsigned endpoint);

    // What the SA says now about the ends of an earlier answer.
    Answer ask_sa(const std::string& destination, const Path& earlier);
    // Calls done() once for each target, in any order. Those that time out are asked again
    // for as long as each round resolves some, because a loaded SA answers few at a time.
    using Done = std::function<void(size_t, const std::optional<Problem>&)>;
    void resolve_all(std::span<const Target> targets, const Done& done);

    [[nodiscard]] ibresolve* handle() const { return handle_.get(); }
    // The port's GID, the P_Key and the service ID; null if none was given.
    [[nodiscard]] const ibv_path_record* hint() const { return has_hint_ ? &hint_ : nullptr; }

private:
    void resolve_once(std::span<const Target> targets, std::span<const size_t> wanted,
                      const Done& done);
    [[nodiscard]] ibresolve_request request_for(const std::string& destination,
                                                uint32_t flags) const;
    Answer ask(const ibresolve_request& request);
    [[noreturn]] void give_up(int error) const;

    std::unique_ptr<ibresolve, void (*)(ibresolve*)> handle_{nullptr, ibresolve_close};
    std::string daemon_name_; // its folder, socket or host
    ibresolve_addr source_{};
    ibv_path_record hint_{};
    bool has_hint_ = false;
};

} // namespace ibr::cli

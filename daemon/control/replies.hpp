// SPDX-License-Identifier: MIT
// Every line that the control socket sends. docs/operate.md lists the fields.
#pragma once

#include "health.hpp"
#include "librdmacm_verdict.hpp"
#include "task.hpp"

namespace ibr::control::reply {

struct Diagnosis {
    std::string code;
    std::string message;
    std::vector<std::string> checks;
};

struct Tally {
    size_t total = 0;
    size_t same = 0;
    size_t changed = 0;
    size_t gone = 0;
    std::map<Cause, size_t> unchecked;
};

// One of these ends each reply.
std::string error(const Refusal& refusal);
std::string done();
std::string status(const DaemonParts& daemon, const Command& command, const Health& health);
std::string metrics(const std::string& text);
std::string explained(const Resolver& resolver, const Request& request, const Outcome& outcome,
                      const std::optional<Diagnosis>& diagnosis,
                      const std::optional<LibrdmacmVerdict>& verdict);
std::string flushed(const Resolver::Flushed& flushed);
std::string verified(const Tally& tally);
std::string reloaded(const std::string& error, const config::Warnings& warnings);
std::string log_level(LogLevel level);

// Items of `cache`.
std::string cached_path(const Resolver& resolver, const Port& port, const PathQuery& query,
                        const PathCache::Entry& entry);
std::string cached_address(const Resolver& resolver, const Endpoint& endpoint,
                           const Address& address, const AddressCache::Entry& entry);

// Items of `verify`.
std::string progress(size_t done, size_t total);
std::string difference(const std::string& port, const Path& cached, const Outcome& said);

// Items of `monitor`.
std::string monitoring();
std::string request(const Resolver& resolver, const Request& request, const Outcome& outcome);
std::string event(const Event& event);
std::string lost(uint64_t count);

} // namespace ibr::control::reply

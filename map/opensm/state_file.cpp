// SPDX-License-Identifier: MIT
// Each line is one hash of all that it claims, so damage can only take a claim away.
#include "state_file.hpp"

#include "files.hpp"
#include "signing.hpp"

#include <fmt/format.h>

namespace ibr::opensm {
namespace {

constexpr std::string_view state_header = "ibresolved-opensm-state 1\n";

} // namespace

fabric::Hash digest_of(std::string_view text)
{
    return fabric::hash_of({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

StateFile::StateFile(std::string path, const Process& process)
    : path_(std::move(path)), process_(process.identity())
{
    if (path_.empty() || process_.empty())
        return;
    try {
        if (const auto bytes = read_file(path_, 65'536))
            found_.assign(bytes->begin(), bytes->end());
    } catch (const std::system_error&) {
        return;
    }
    saved_ = found_;
    if (!found_.starts_with(state_header))
        found_.clear();
}

std::string StateFile::line_for(const Entry& entry) const
{
    const std::string claim =
        fmt::format("{} {} {} {} {} {}", process_, static_cast<int>(entry.vouch),
                    fabric::to_hex(entry.digest), entry.changed.time_since_epoch().count(),
                    static_cast<int>(entry.file.role), entry.file.path);
    return fabric::to_hex(digest_of(claim)) + '\n';
}

Vouch StateFile::vouch_for(const FileName& file, const fabric::Hash& digest, Time changed) const
{
    for (const Vouch vouch : {Vouch::alike, Vouch::loaded})
        if (found_.find(line_for({file, digest, changed, vouch})) != std::string::npos)
            return vouch;
    return Vouch::none;
}

void StateFile::save(const std::vector<Entry>& entries)
{
    if (path_.empty())
        return;
    std::string text(state_header);
    for (const Entry& entry : entries)
        text += line_for(entry);
    if (text == saved_)
        return;
    try {
        // It is private because a digest of the options would let a reader test guesses at a key.
        replace_file(path_, text, 0600);
        saved_ = text;
    } catch (const std::system_error&) {
        // The old claims may no longer be true.
        unlink(path_.c_str());
        saved_.clear();
    }
}

} // namespace ibr::opensm

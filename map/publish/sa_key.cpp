// SPDX-License-Identifier: MIT
// Reads the key's file, and tries a key with one small query.
#include "sa_key.hpp"

#include "secret_file.hpp"
#include "text.hpp"

namespace ibr::fabric {
namespace {

// Each try with a wrong key puts an error in OpenSM's log.
constexpr std::chrono::minutes pause_after_wrong_key{10};

} // namespace

SaKey::SaKey(const SmOptions& options)
{
    if (options.sa_key_file.empty())
        return;
    const std::vector<std::string> words = read_secret_words(options.sa_key_file);
    if (words.size() == 1)
        from_file_ = parse_number(words.front(), UINT64_MAX);
    if (!from_file_)
        config::fail(options.sa_key_file, 0, "expected one number, such as 0x1, and nothing else");
}

std::optional<uint64_t> SaKey::accepted_by(SaReader& sa, const opensm::SettingsWatch& opensm)
{
    const uint64_t key = from_file_.value_or(opensm.sa_key());
    const Time now = std::chrono::steady_clock::now();
    if (tried_ != key || (!is_accepted_ && now >= retry_at_)) {
        is_accepted_ = sa.accepts_key(key);
        tried_ = key;
        retry_at_ = is_accepted_ ? now : now + pause_after_wrong_key;
    }
    return is_accepted_ ? std::optional(key) : std::nullopt;
}

} // namespace ibr::fabric

// SPDX-License-Identifier: MIT
// Words paths, differences and failures.
#include "formatting.hpp"

#include "library.hpp"

namespace ibr::cli {

std::vector<std::string> differing_fields(const FieldTexts& one, const FieldTexts& other)
{
    std::vector<std::string> names;
    for (size_t i = 0; i < one.size(); ++i)
        if (one[i] != other.at(i))
            names.push_back(one[i].first);
    return names;
}

std::string changes_text(const std::vector<std::string>& names, const FieldTexts& before,
                         const FieldTexts& after)
{
    std::vector<std::string> changes = names;
    for (std::string& change : changes) {
        const auto field = std::ranges::find(before, change, &FieldTexts::value_type::first);
        if (field != before.end())
            change +=
                fmt::format(" {} -> {}", field->second, after.at(field - before.begin()).second);
    }
    return join(changes);
}

std::string failure_text(const std::string& destination, const Problem& problem)
{
    std::string hint = "; 'resolve-cli explain' says why";
    if (control::looks_like_gid(control::parse_end(destination).value_or(control::End{})))
        hint = "; if this is a GID, write gid:" + destination;
    return fmt::format("{}: {}{}", destination, problem.message, hint);
}

std::string path_summary(const control::PathFields& path)
{
    return fmt::format("LID {} -> {}, P_Key {}, SL {}, MTU {}, {:g} Gb/s", raw(path.slid),
                       raw(path.dlid), to_string(path.pkey), path.sl, path.mtu_bytes,
                       path.rate_gbps);
}

std::string pkeys_text(const std::vector<Pkey>& pkeys, std::string_view separator)
{
    std::vector<std::string> words(pkeys.size());
    std::ranges::transform(pkeys, words.begin(), [](Pkey pkey) { return to_string(pkey); });
    return join(words, separator);
}

void report(const Failure& failure, bool as_json)
{
    complain(failure.what());
    // The error takes one line, because it may end the stream of `monitor`.
    const control::Error error{failure.code(), printable(failure.what())};
    if (as_json)
        print(json::to_text(control::ReplyLine<>{.error = error}) + '\n');
}

} // namespace ibr::cli

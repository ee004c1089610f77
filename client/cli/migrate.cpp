// SPDX-License-Identifier: MIT
// The `migrate` command: it prints ibacm's files as YAML.
#include "config.hpp"
#include "files.hpp"
#include "formatting.hpp"
#include "input_file.hpp"

namespace ibr::cli {
namespace {

struct MigrateReport {
    std::string yaml;
    std::vector<std::string> warnings;
    JSON_FIELDS(yaml, warnings)
};

} // namespace

Exit migrate(const Options& options)
{
    // The daemon carries on if such a file is missing, as ibacm does. Here that would silently lose
    // the file's settings.
    for (const std::string& file : {options.ibacm_options, options.ibacm_addresses})
        if (!file.empty() && !config::file_exists(file))
            throw Failure(Exit::usage, "bad_file", file + ": no such file");
    config::Warnings warnings;
    std::string yaml;
    try {
        yaml = config::migrate(
            {.options_file = options.ibacm_options, .address_file = options.ibacm_addresses},
            warnings);
    } catch (const config::Error& error) {
        throw Failure(Exit::usage, "bad_file", error.what());
    }
    if (!options.output.empty())
        create_file(options.output, yaml);
    if (options.json) {
        print_json(MigrateReport{yaml, warnings});
        return Exit::success;
    }
    for (const std::string& warning : warnings)
        complain("warning: " + warning);
    if (options.output.empty())
        print(yaml);
    return Exit::success;
}

} // namespace ibr::cli

// SPDX-License-Identifier: MIT
// Checks and opens input files.
#include "input_file.hpp"

#include "report.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace ibr::config {
namespace {

[[noreturn]] void fail_with_errno(const std::string& file)
{
    const int error = errno;
    fail(file, 0, "cannot be read: " + std::generic_category().message(error));
}

struct stat status_of(const std::string& file)
{
    struct stat status {};
    if (stat(file.c_str(), &status) != 0)
        fail_with_errno(file);
    return status;
}

// /dev/null counts as an empty file. People turn a file off with `-O /dev/null` or a link to it.
bool is_null_device(const struct stat& status)
{
    return S_ISCHR(status.st_mode) && status.st_rdev == status_of("/dev/null").st_rdev;
}

std::string kind_of(const struct stat& status)
{
    if (S_ISDIR(status.st_mode))
        return "a directory";
    if (S_ISFIFO(status.st_mode))
        return "a pipe";
    return S_ISSOCK(status.st_mode) ? "a socket" : "a device";
}

} // namespace

bool file_exists(const std::string& file)
{
    struct stat status {};
    return stat(file.c_str(), &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

std::ifstream open_file(const std::string& file)
{
    const auto status = status_of(file);
    if (!S_ISREG(status.st_mode) && !is_null_device(status))
        fail(file, 0, "is " + kind_of(status) + ", not a regular file");
    std::ifstream input(file, std::ios::binary);
    if (!input)
        fail_with_errno(file);
    return input;
}

Duration file_age(const std::string& file)
{
    using std::chrono::seconds;
    constexpr int64_t century = seconds(std::chrono::years(100)).count();
    const timespec written = status_of(file).st_mtim;
    const auto since_epoch =
        seconds(std::clamp<int64_t>(written.tv_sec, 0, 2 * century)) + Duration(written.tv_nsec);
    // A date in the future comes from a wrong clock, and must not keep the file fresh until then.
    return std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - since_epoch);
}

std::string path_beside(std::string_view file, std::string_view path)
{
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path whole = fs::absolute(fs::path(file).parent_path() / path, error);
    if (error)
        fail(path, 0, "cannot be found from the working directory: " + error.message());
    // Not lexically_normal(): dropping ".." after a symbolic link would name another file.
    fs::path result;
    for (const auto& part : whole)
        if (!part.empty() && part != ".")
            result /= part;
    return result;
}

} // namespace ibr::config

// SPDX-License-Identifier: MIT
// Reads and writes the files of keys.
#include "secret_file.hpp"

#include "fd.hpp"
#include "input_file.hpp"
#include "lines.hpp"
#include "text.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

namespace ibr::fabric {
namespace {

constexpr std::string_view private_key_label = "ibresolved-private-key-1";
constexpr size_t max_secret_words = 16;

} // namespace

std::vector<std::string> read_secret_words(const std::string& file)
{
    namespace fs = std::filesystem;
    std::ifstream input = config::open_file(file);
    if ((fs::status(file).permissions() & fs::perms::others_read) != fs::perms::none)
        config::fail(file, 0, "every user may read this key; run chmod 600 on it");
    std::vector<std::string> words;
    config::LineReader lines(input, file);
    while (const auto line = lines.next()) {
        for (const std::string_view word : config::split(*line))
            words.emplace_back(word);
        if (words.size() > max_secret_words)
            break;
    }
    return words;
}

PrivateKey read_private_key(const std::string& file)
{
    const std::vector<std::string> words = read_secret_words(file);
    if (words.size() == 2 && lower_case(words.front()) == private_key_label)
        if (const auto seed = parse_hex(words.back()))
            return {*seed};
    config::fail(
        file, 0,
        fmt::format("expected \"{}\" and 64 hexadecimal digits, as `ibresolved-map keygen` "
                    "writes them",
                    private_key_label));
}

void write_private_key(const std::string& file, const PrivateKey& key)
{
    const std::string text =
        fmt::format("# This key signs the fabric map. Keep it secret, and on the SM hosts alone.\n"
                    "# Its public key is {}\n{} {}\n",
                    public_key_text(key.public_key()), private_key_label, to_hex(key.seed));
    const std::string failure = "cannot create " + file;
    const Fd fd(check(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), failure));
    if (dprintf(fd.get(), "%s", text.c_str()) < 0 || fsync(fd.get()) != 0) {
        const int error = errno;
        unlink(file.c_str());
        throw_errno(failure, error);
    }
}

} // namespace ibr::fabric

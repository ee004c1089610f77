// SPDX-License-Identifier: MIT
// Helpers for the tests of config/.
#pragma once

#include "catch.hpp"
#include "formats.hpp"

#include <cctype>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ibr::config {

// For CHECK, which then shows the whole text if the part is missing.
struct Message {
    std::string text;

    friend bool operator==(const Message& message, const char* part)
    {
        return message.text.find(part) != std::string::npos;
    }
    friend std::ostream& operator<<(std::ostream& out, const Message& message)
    {
        return out << message.text;
    }
};

template <typename Call>
Message error_from(Call call)
{
    try {
        call();
    } catch (const Error& error) {
        return {error.what()};
    }
    return {"(no error)"};
}

inline Message only(const Warnings& warnings)
{
    CAPTURE(warnings);
    REQUIRE(warnings.size() == 1);
    return {warnings.front()};
}

inline Address address(std::string_view text)
{
    return Address::parse(text).value();
}

inline std::string replaced(std::string_view text, char from, std::string_view to)
{
    std::string result;
    for (const char& c : text)
        result += c == from ? to : std::string_view(&c, 1);
    return result;
}

inline std::string as_utf16(std::u16string_view text, bool big_endian = false)
{
    std::string bytes;
    for (const char16_t unit : u'\ufeff' + std::u16string(text))
        for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
            bytes += static_cast<char>(unit >> shift);
    return bytes;
}

// The same ASCII text as different editors and people save it.
inline std::vector<std::string> saved_forms(const std::string& text)
{
    const std::string crlf = replaced(text, '\n', "\r\n");
    const std::u16string wide(crlf.begin(), crlf.end());
    return {
        text,
        crlf,
        replaced(text, '\n', "\r"),
        "\xef\xbb\xbf" + text,
        as_utf16(wide),
        as_utf16(wide, true),
        as_utf16(wide) + '\n',              // after `echo >>FILE`
        as_utf16(u"# \xd83d cut\n" + wide), // half of a surrogate pair
        text.substr(0, text.size() - 1),
        replaced(text, '\n', "  # caf\xe9: a comment\n\n"),
        replaced(text, '\n', " \t\n"),
        replaced(text, ' ', "\t"),
        replaced(text, ' ', "\xc2\xa0"),
        replaced(text, '\n', "\xc2\xa0\n"),
        replaced(text, '\n', "\xc2\xa0\xc2\xa0# a comment\n"),
        replaced(text, '\n', "\t\t# a comment\n"),
        "  " + replaced(text, '\n', "\n  "),
        "#" + std::string(100'000, 'x') + "\n" + text,
    };
}

inline std::string upper_case(std::string text)
{
    for (char& c : text)
        c = static_cast<char>(std::toupper(c));
    return text;
}

class Folder {
public:
    Folder()
    {
        char name[] = "/tmp/config-test-XXXXXX"; // not $TMPDIR, which may be too long for sockets
        REQUIRE(mkdtemp(name) != nullptr);
        path_ = name;
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() { std::filesystem::remove_all(path_); }

    [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

    [[nodiscard]] std::string write(const std::string& name, const std::string& text) const
    {
        std::ofstream(path_ / name) << text;
        return path_ / name;
    }

private:
    std::filesystem::path path_;
};

} // namespace ibr::config

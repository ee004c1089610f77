// SPDX-License-Identifier: MIT
// Downloads files into memory with libcurl, within limits of size and time.
#pragma once

#include "bytes.hpp"

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace ibr::fabric {

// It keeps its connection from one file to the next. Make it before any other thread starts.
class Downloader {
public:
    struct Limits {
        size_t size = 0;
        std::chrono::milliseconds time{};
        bool may_be_cached = false; // by a proxy, for more than a second
    };

    Downloader();

    // Returns nothing if there is no such file. Throws std::runtime_error, whose message is the
    // same for the same cause, and never holds the URL.
    std::optional<Bytes> get(const std::string& url, const Limits& limits);

private:
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
    std::unique_ptr<CURL, void (*)(CURL*)> curl_;
};

// For messages: without the user's name and password.
std::string without_credentials(std::string url);

} // namespace ibr::fabric

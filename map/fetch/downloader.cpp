// SPDX-License-Identifier: MIT
// The calls into libcurl.
#include "downloader.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace ibr::fabric {
namespace {

constexpr long http_ok = 200;
constexpr long http_not_found = 404;

// A download counts as stalled if it stays this slow for this long.
constexpr long stalled_bytes_per_second = 1'000;
constexpr long stalled_seconds = 10;

struct Body {
    Bytes bytes;
    size_t max_size = 0;
};

size_t add_to_body(char* data, size_t /*one*/, size_t size, void* body_pointer)
{
    Body& body = *static_cast<Body*>(body_pointer);
    if (size > body.max_size - body.bytes.size())
        return 0;
    body.bytes.insert(body.bytes.end(), data, data + size);
    return size;
}

long long_info(CURL* curl, CURLINFO which)
{
    long value = 0;
    curl_easy_getinfo(curl, which, &value);
    return value;
}

} // namespace

// A proxy may share one lease among its clients, but not for long.
Downloader::Downloader()
    : headers_(curl_slist_append(nullptr, "Cache-Control: max-age=1"), curl_slist_free_all),
      curl_(curl_easy_init(), curl_easy_cleanup)
{
    if (!curl_)
        throw std::runtime_error("libcurl does not start");
    curl_easy_setopt(curl_.get(), CURLOPT_USERAGENT, "ibresolved-map/" IBRESOLVED_VERSION);
    curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_LIMIT, stalled_bytes_per_second);
    curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_TIME, stalled_seconds);
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, add_to_body);
}

std::optional<Bytes> Downloader::get(const std::string& url, const Limits& limits)
{
    CURL* const curl = curl_.get();
    Body body{.max_size = limits.size};
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, limits.may_be_cached ? nullptr : headers_.get());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(limits.time.count()));
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    const CURLcode result = curl_easy_perform(curl);

    // It is zero for a file URL, and before a server has answered.
    const long status = long_info(curl, CURLINFO_RESPONSE_CODE);
    if (status == http_not_found || result == CURLE_FILE_COULDNT_READ_FILE)
        return std::nullopt;
    if (status != 0 && status != http_ok)
        throw std::runtime_error(fmt::format("the server answers with HTTP status {}", status));
    switch (result) {
    case CURLE_OK:
        return std::move(body.bytes);
    case CURLE_WRITE_ERROR:
        throw std::runtime_error(fmt::format("it is larger than {} bytes", limits.size));
    case CURLE_OPERATION_TIMEDOUT:
        throw std::runtime_error("the server has stalled, or cannot be reached");
    default:
        throw std::runtime_error(curl_easy_strerror(result));
    }
}

std::string without_credentials(std::string url)
{
    const size_t host = url.find("://") + 3;
    if (const size_t at = url.rfind('@'); at != std::string::npos && url[host] != '/')
        url.erase(host, at + 1 - host);
    return url;
}

} // namespace ibr::fabric

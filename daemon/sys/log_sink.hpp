// SPDX-License-Identifier: MIT
// Writes log messages to a file, the journal or stderr. Every call here may block without end.
#pragma once

#include "fd.hpp"
#include "log_level.hpp"

#include <chrono>
#include <memory>

namespace spdlog {
class formatter;
}

namespace ibr::log {

// Its port and text are already escaped with printable().
struct Message {
    LogLevel level = LogLevel::info;
    std::string port; // empty unless the message is about one
    std::string text;
    std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

struct Destination {
    std::string file; // empty for the journal or stderr
    bool has_stderr = true;
    const char* program = ""; // its name in the journal
};

class Sink {
public:
    // If the file cannot be opened, the sink warns of that and uses the journal or stderr.
    explicit Sink(const Destination& destination);
    ~Sink();

    // Returns false if the message was lost.
    bool write(const Message& message);

private:
    void warn_of_file(std::string_view problem, int error);
    bool write_without_file(const Message& message);
    bool write_line(int fd, const Message& message);

    std::string path_;
    const char* program_;
    bool has_journal_;
    std::unique_ptr<spdlog::formatter> formatter_;
    Fd file_;
    bool file_is_failing_ = false;
};

} // namespace ibr::log

// SPDX-License-Identifier: MIT
// Words a lack of memory for people, to whom "std::bad_alloc" says nothing.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>

namespace ibr {

// It allocates nothing.
inline const char* reason_of(const std::exception& error)
{
    return dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what();
}

// Call this once the memory that the reading took has been freed.
inline std::runtime_error out_of_memory_reading(const std::string& file)
{
    return std::runtime_error(file + ": out of memory while reading it");
}

// Makes a std::bad_alloc that nothing catches, on any thread, end the program with a plain message.
inline void exit_when_out_of_memory(const char* program)
{
    static const char* const name = program;
    static const std::terminate_handler usual = std::get_terminate();
    std::set_terminate([] {
        try {
            if (const std::exception_ptr error = std::current_exception())
                std::rethrow_exception(error);
        } catch (const std::bad_alloc& error) {
            std::fprintf(stderr, "%s: %s\n", name, reason_of(error));
            std::_Exit(EXIT_FAILURE);
        } catch (...) {
            usual();
        }
        usual();
    });
}

} // namespace ibr

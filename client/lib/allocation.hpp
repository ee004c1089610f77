// SPDX-License-Identifier: MIT
// Replacements for new and delete, which live in the C++ runtime.
#pragma once

#include <cstdlib>
#include <new>
#include <utility>

namespace ibr::client {

// Returns null if memory ran out.
template <typename Object, typename... Arguments>
Object* create(Arguments&&... arguments)
{
    void* memory = std::aligned_alloc(alignof(Object), sizeof(Object));
    return memory ? new (memory) Object(std::forward<Arguments>(arguments)...) : nullptr;
}

template <typename Object>
void destroy(Object* object)
{
    if (object)
        object->~Object();
    std::free(object);
}

} // namespace ibr::client

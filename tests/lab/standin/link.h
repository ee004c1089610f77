// SPDX-License-Identifier: MIT
// The stand-in's lines to the relays. For ibsim0, $IBLAB_RELAY is the relay's socket and
// $IBLAB_NODE the node's name there. $IBLAB_RELAY1 and $IBLAB_NODE1 add ibsim1, and so on.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

#define LAB_INTERNAL __attribute__((visibility("hidden")))

enum { LAB_MOST_ADAPTERS = 8 };

struct lab_port {
    uint64_t node_guid, prefix;
    unsigned state, physical_state, lid, lmc, sm_lid, sm_sl, capabilities, mtu, subnet_timeout;
    unsigned width, speed; // as in ibv_port_attr
    uint16_t pkeys[LAB_PKEYS];
    uint64_t guids[LAB_GIDS];
};

// Adapters are numbered from 0.
LAB_INTERNAL int lab_adapter_count(void);
LAB_INTERNAL const char* lab_adapter_name(int adapter);

// These return a negative errno on failure, and set errno too.

// No name means the first adapter, and so does the extra device's.
LAB_INTERNAL int lab_find_adapter(const char* name);
// Opens a descriptor of the given kind, and stores the number that the relay knows it by.
LAB_INTERNAL int lab_open(int adapter, const char* kind, unsigned* id);
// Runs one command, and returns the number in its reply.
LAB_INTERNAL int lab_command(int adapter, const char* format, ...)
    __attribute__((format(printf, 2, 3)));
LAB_INTERNAL int lab_query_port(int adapter, struct lab_port* port);
LAB_INTERNAL int lab_fail(int error);

// $IBLAB_EXTRA_DEVICE names one more device, without verbs, whose port looks like the first's. If
// the name begins with "smi" it has no QP1. Any other may not be opened.
LAB_INTERNAL bool lab_is_extra_device(const char* name);

// Adds the word to the file that the environment variable names, if it is set. It then takes as
// long as a test keeps that file locked.
LAB_INTERNAL void lab_slow_call(const char* variable, const char* word);

// Move all the bytes, whatever signals arrive. Neither is a cancellation point.
LAB_INTERNAL bool lab_write(int fd, const void* data, size_t size);
LAB_INTERNAL bool lab_read(int fd, void* data, size_t size);

// SPDX-License-Identifier: MIT
// The stand-in's line to the relay. $IBLAB_RELAY is its socket and $IBLAB_NODE this node's name.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

#define LAB_DEVICE "ibsim0"
#define LAB_INTERNAL __attribute__((visibility("hidden")))

struct lab_port {
    uint64_t node_guid, prefix;
    unsigned state, physical_state, lid, lmc, sm_lid, sm_sl, capabilities, mtu, subnet_timeout;
    unsigned width, speed; // as in ibv_port_attr
    uint16_t pkeys[LAB_PKEYS];
    uint64_t guids[LAB_GIDS];
};

// These return a negative errno on failure, and set errno too.

// Opens a descriptor of the given kind, and stores the number that the relay knows it by.
LAB_INTERNAL int lab_open(const char* kind, unsigned* id);
// Runs one command, and returns the number in its reply.
LAB_INTERNAL int lab_command(const char* format, ...) __attribute__((format(printf, 1, 2)));
LAB_INTERNAL int lab_query_port(struct lab_port* port);
LAB_INTERNAL int lab_fail(int error);

// $IBLAB_EXTRA_DEVICE names a second adapter, without verbs, whose port looks like the first's. If
// the name begins with "smi" it has no QP1. Any other may not be opened.
LAB_INTERNAL bool lab_is_extra_device(const char* name);

// Adds the word to the file that the environment variable names, if it is set. It then takes as
// long as a test keeps that file locked.
LAB_INTERNAL void lab_slow_call(const char* variable, const char* word);

// Move all the bytes, whatever signals arrive. Neither is a cancellation point.
LAB_INTERNAL bool lab_write(int fd, const void* data, size_t size);
LAB_INTERNAL bool lab_read(int fd, void* data, size_t size);

// SPDX-License-Identifier: MIT
// How a program on a node talks to the relay, over a Unix stream socket.
//
// A connection starts in text: one command a line, answered by "ok ..." or "error ERRNO text".
// Three commands turn it into a descriptor of the node's kernel:
//   umad NODE     frames of ib_user_mad, whose length field counts the header too
//   qp NODE       frames of lab_datagram and payload
//   events NODE   one byte for each ibv_event_type
// relay/commands.cpp has the others.
#pragma once

#include <stdint.h>

enum { LAB_PKEYS = 64, LAB_GIDS = 32 };

// Integers are in host order. The relay fills in the source's fields, and the P_Key.
struct lab_datagram {
    uint32_t length; // with this header
    uint32_t source_qpn;
    uint32_t dest_qpn;
    uint32_t qkey;
    uint32_t flow_label;
    uint16_t slid;
    uint16_t dlid;
    uint16_t pkey;
    uint8_t sl;
    uint8_t path_bits; // the sender's on the way in, the receiver's on the way out
    uint8_t has_grh;
    uint8_t hop_limit;
    uint8_t traffic_class;
    uint8_t sgid_index;
    uint8_t sgid[16]; // kept if the sender sets it, so that a test can forge one
    uint8_t dgid[16];
};

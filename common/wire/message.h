/* common/wire/message.h: what travels over a link. docs/protocol.md lists the messages.
 *
 * A frame is a four-byte big-endian length, a msgpack map with a "type", and then any payload.
 * A reader ignores the types and fields that it does not know. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/error.h"

enum {
    PROTOCOL_VERSION = 1,
    OLDEST_PROTOCOL_VERSION = 1,
    GREETING_FRAME_BYTES = 16 * 1024, /* the limit until a peer is admitted */
    MAX_FRAME_BYTES = 8 * 1024 * 1024,
    MAX_AGENT_JOBS = 8,      /* runs that one agent takes at once */
    MAX_DEAD_PROCESSES = 16, /* that one heartbeat names */
    MAX_ATTACHMENT_BYTES = 512 * 1024 * 1024,
};

/* Either end drops a link that brings no bytes, or is not admitted, for this long. */
#define LINK_SILENCE_NS (5 * SECOND_NS)

/* An echo may ask for any period between these. Until one does, an agent uses the shortest. */
#define SHORTEST_HEARTBEAT_PERIOD_NS (250 * MILLISECOND_NS)
#define LONGEST_HEARTBEAT_PERIOD_NS (2 * SECOND_NS)

struct message {
    json_t *fields;
    struct span payload; /* borrowed from the frame */
    int64_t received_ns;
};

/* Appends a whole frame. */
void message_encode(struct buffer *out, json_t *fields, struct span payload);

enum frame_result {
    FRAME_TAKEN,
    FRAME_INCOMPLETE,
    FRAME_BAD,
};

/* Takes one frame off the front. An oversized frame is refused from its first four bytes.
 * After FRAME_TAKEN the caller releases message->fields. */
enum frame_result message_take(struct span *bytes, size_t limit_bytes, struct message *message,
                               struct error *error);

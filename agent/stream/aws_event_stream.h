/* agent/stream/aws_event_stream.h: splits a body of the type application/vnd.amazon.eventstream
 * into its messages, wherever the reads fall.
 *
 * A message is a prelude (its length, that of its headers, and their CRC-32), the headers, the
 * payload, and a CRC-32 of all that. Both checksums are checked, the first before the lengths are
 * trusted. No I/O. A zeroed struct is ready, and copies only a message that spans reads. */
#pragma once

#include "agent/stream/event.h"

struct aws_event_stream {
    struct buffer partial; /* the start of a message, or the whole one that was given last */
    size_t message_bytes;  /* 0 until its prelude has been checked */
    bool is_unreadable;
};

/* Takes bytes off the front until a message is whole; false when they run out first. An exception
 * or an error is an EVENT_ERROR, with its type as the name. */
bool aws_event_stream_take(struct aws_event_stream *stream, struct span *bytes,
                           struct event *event);

void aws_event_stream_fini(struct aws_event_stream *stream);

/* agent/stream/framing.h: splits a response body into events, wherever the reads fall.
 *
 * It goes by the content, and not by Content-Type, which servers and proxies get wrong. It takes
 * server-sent events as the WHATWG defines them; bare JSON objects, which end at their closing
 * brace; and AWS's binary messages. No I/O. A zeroed struct is ready, and allocates only when an
 * event is larger than any before it. */
#pragma once

#include "agent/stream/aws_event_stream.h"

enum framing_state {
    FRAMING_BODY_START,
    FRAMING_LINE_START,
    FRAMING_IN_LINE,
    FRAMING_IN_OBJECT,
    FRAMING_AWS_MESSAGES,
    FRAMING_DISCARDING, /* the rest of a web page, or what follows an oversized event */
};

struct framing {
    enum framing_state state;
    bool after_carriage_return;
    struct buffer line;

    struct buffer data;
    bool has_data;
    bool is_error;
    bool data_was_emitted;

    int depth; /* within a bare object */
    bool in_string;
    bool after_backslash;

    struct aws_event_stream aws;
};

/* Takes bytes off the front until an event is whole; false when they run out first. */
bool framing_take(struct framing *framing, struct span *bytes, struct event *event);

/* At the end of the body: the last event, if only its terminator is missing. Call until false. */
bool framing_take_last(struct framing *framing, struct event *event);

void framing_fini(struct framing *framing);

/* agent/stream/event.h: one event of a response body, whatever its framing. */
#pragma once

#include "common/buffer.h"

enum {
    MAX_EVENT_BYTES = 4 * 1024 * 1024
};

#define OVERSIZED_EVENT "an event of over 4 MiB"

enum event_kind {
    EVENT_DATA,
    EVENT_ERROR,      /* an event named "error", a field of that name, or an exception of AWS's */
    EVENT_UNFRAMED,   /* text that is neither an SSE field nor a JSON object */
    EVENT_UNREADABLE, /* it is too large or damaged, as its data says; nothing follows it */
};

/* Its spans are valid until the next call, and no longer than the bytes that it was read from. */
struct event {
    enum event_kind kind;
    struct span data;
    struct span error_name; /* where the framing gives one */
};

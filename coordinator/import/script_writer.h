/* coordinator/import/script_writer.h: packs recorded conversations as
 * common/plan/conversation_script.h says, whatever file they came from.
 *
 * It takes times as they were recorded, and applies `max_idle` and then `speed`. No I/O. */
#pragma once

#include "common/error.h"
#include "common/plan/conversation_script.h"
#include "coordinator/import/reading.h"

struct script_facts {
    int64_t conversations;
    int64_t requests;
    int64_t subagents;
    int64_t longest_context;         /* in tokens; 0 if the trace gives no lengths */
    int64_t requests_without_length; /* of the answer */
    int64_t requests_with_content;
    int64_t cut_pauses;
    int64_t span_ns; /* until the last request is due, if answers took no time */

    /* The file's reader sets these. */
    bool has_start_times;
    bool shares_blocks; /* a block id means the same text in every conversation */
    bool is_log;        /* it is always replayed at its own times */
};

/* Set the first four members, and zero the rest. */
struct script_writer {
    double speed;        /* 2 replays in half the time */
    int64_t max_idle_ns; /* 0 cuts no pause */
    struct buffer *packed;
    struct script_facts *facts;

    int64_t start_us;        /* of the last conversation, as recorded */
    int64_t elapsed_us;      /* the same from the first one's, after the cuts */
    int64_t played_start_us; /* and at the given speed */

    /* Of the open conversation. */
    struct buffer requests;
    int64_t request_count;
    int64_t subagents;
    int64_t latest_us; /* the highest `earliest_us`, as recorded */
    int64_t cut_us;    /* how much was cut before that */
    int64_t *due_us;   /* of each request, if answers took no time */
    size_t due_capacity;
};

/* Adds a request to the open conversation; its place is `request_count` before the call. Those that
 * have an `earliest_us` come in the order of that. A negative pause counts as none. */
bool script_writer_add(struct script_writer *writer, const struct scripted_request *request,
                       struct error *error);

/* Ends the open conversation, unless it has no request. `start_us` is from any origin and never
 * goes back; it is 0 if the trace has no such times. */
bool script_writer_end_conversation(struct script_writer *writer, struct span name,
                                    int64_t start_us, struct error *error);

/* After the last conversation: remarks on what was read and cut. Fails if there was none. */
bool script_writer_finish(const struct script_writer *writer, struct reading *reading,
                          struct error *error);

void script_writer_fini(struct script_writer *writer);

/* agent/llm/response_reader.h: reads one response, from its bytes to its status.
 *
 * The result does not depend on how the bytes were split, only on when each event's last byte
 * came. Memory is bounded whatever the server sends. No I/O. */
#pragma once

#include "agent/llm/dialect.h"
#include "agent/llm/response_stats.h"
#include "agent/stream/framing.h"

enum reader_wish {
    READER_WANTS_MORE,
    READER_WANTS_THE_TAIL, /* the outcome is known; only usage or the rest of an error may follow */
    READER_WANTS_THE_MARKER, /* usage has come too */
    READER_HAS_ALL,
    READER_GIVES_UP,
};

enum body_ending {
    BODY_COMPLETE,
    BODY_BROKEN,
    BODY_TIMED_OUT,
};

struct reader {
    const struct dialect *dialect;
    struct framing framing;
    struct tally tally;
    bool is_refusal; /* the HTTP status is not 2xx */
    bool is_labelled_a_stream;
    bool is_garbled;
    struct buffer stray; /* the refusal's body, or the first text that is not this API */
    size_t bytes_before_recognition;

    int64_t read_ns;
    int64_t chunks_before_read;
    int64_t max_events_per_read;
};

void reader_init(struct reader *reader, const struct dialect *dialect, struct scanner *scanner,
                 bool keeps_answer);
void reader_fini(struct reader *reader);

/* Call before the first bytes. */
void reader_begin(struct reader *reader, long http_status, const char *content_type);

/* Pieces of one read share one time. */
enum reader_wish reader_feed(struct reader *reader, struct span bytes, int64_t read_ns);

/* Gives the status, and appends what went wrong to `message`, if the body tells. */
enum request_status reader_end(struct reader *reader, enum body_ending ending,
                               struct buffer *message);

void reader_write_record(const struct reader *reader, int64_t start_ns, struct record *record);

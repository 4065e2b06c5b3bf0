/* agent/llm/response_reader.h: reads one response, from its bytes to its status.
 *
 * The result does not depend on how the bytes were split, only on when each event's last byte
 * came. Memory is bounded whatever the server sends. No I/O. */
#pragma once

#include "agent/llm/dialect.h"
#include "agent/llm/response_stats.h"
#include "agent/stream/framing.h"

enum reader_progress {
    READER_WANTS_MORE,
    READER_WANTS_TAIL,       /* the outcome is known; usage or more error text may follow */
    READER_WANTS_END_MARKER, /* usage has come too; only the end marker may follow */
    READER_HAS_ALL,
    READER_GIVES_UP,
};

enum body_ending {
    BODY_COMPLETE,
    BODY_BROKEN,
    BODY_TIMED_OUT,
};

struct response_reader {
    const struct dialect *dialect;
    struct framing framing;
    struct response_stats stats;
    bool is_http_error; /* the HTTP status is not 2xx */
    bool is_labelled_a_stream;
    bool is_garbled;            /* an event was too large, damaged, or broken JSON */
    struct buffer unrecognized; /* an HTTP error's body, or the first text not of this API */
    size_t bytes_before_recognition;

    int64_t read_ns;
    int64_t chunks_before_read;
    int64_t max_events_per_read;
};

void response_reader_init(struct response_reader *reader, const struct dialect *dialect,
                          struct scanner *scanner, bool keeps_answer);
void response_reader_fini(struct response_reader *reader);

/* Call before the first bytes. */
void response_reader_begin(struct response_reader *reader, long http_status,
                           const char *content_type);

/* Pass the same `read_ns` for all the pieces of one read. */
enum reader_progress response_reader_feed(struct response_reader *reader, struct span bytes,
                                          int64_t read_ns);

/* Gives the request's status. If the body says what went wrong, appends that to `message`. */
enum request_status response_reader_end(struct response_reader *reader, enum body_ending ending,
                                        struct buffer *message);

void response_reader_write_record(const struct response_reader *reader, int64_t start_ns,
                                  struct record *record);

/* After the end: adds an HTTP error's body, a stream's error message, or the first text that was
 * not of the API. */
void response_reader_capture_error(const struct response_reader *reader, struct excerpt *excerpt);

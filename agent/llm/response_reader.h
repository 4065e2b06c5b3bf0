/* agent/llm/response_reader.h: reads one response, from its bytes to its status.
 *
 * The result does not depend on how the bytes were split, only on when each event's last byte
 * came. Memory is bounded whatever the server sends. No I/O. */
#pragma once

#include "agent/llm/dialect.h"
#include "agent/llm/response_stats.h"
#include "agent/stream/framing.h"

enum response_reader_wish {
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

struct response_reader {
    const struct dialect *dialect;
    struct framing framing;
    struct response_stats stats;
    bool is_refusal; /* the HTTP status is not 2xx */
    bool is_labelled_a_stream;
    bool is_garbled;
    struct buffer stray; /* the refusal's body, or the first text that is not this API */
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

/* Pieces of one read share one time. */
enum response_reader_wish response_reader_feed(struct response_reader *reader, struct span bytes,
                                               int64_t read_ns);

/* Gives the status, and appends what went wrong to `message`, if the body tells. */
enum request_status response_reader_end(struct response_reader *reader, enum body_ending ending,
                                        struct buffer *message);

void response_reader_write_record(const struct response_reader *reader, int64_t start_ns,
                                  struct record *record);

/* agent/llm/document_reader.h: reads a 2xx answer to a request for embeddings or a ranking.
 *
 * The answer is one JSON value, which may have tens of megabytes, and only its outline is held. It
 * is timed at its last byte, and has no tokens. No I/O. */
#pragma once

#include "agent/llm/response_reader.h"

struct document_reader;

/* For a request with that many documents and that `extra_body`, which may be NULL. It reports the
 * server's model, counts and errors in `stats`, where a good answer counts as one timed event. */
struct document_reader *document_reader_new(const struct dialect *dialect, int64_t inputs,
                                            const json_t *extra_body, struct response_stats *stats);
void document_reader_free(struct document_reader *reader); /* accepts NULL */

/* True once the outcome is known. */
bool document_reader_feed(struct document_reader *reader, struct span bytes, int64_t read_ns);

/* For response_headers_visit, before the record is written. */
void document_reader_note_header(void *reader, const char *name, const char *value);

/* Gives the request's status, and appends what was wrong to `message`. */
enum request_status document_reader_end(struct document_reader *reader, enum body_ending ending,
                                        struct buffer *message);

void document_reader_write_record(const struct document_reader *reader, int64_t start_ns,
                                  struct record *record);

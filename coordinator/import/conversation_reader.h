/* coordinator/import/conversation_reader.h: the readers of each format of recorded conversations,
 * and what they share. Private to this folder.
 *
 * A reader adds a file's conversations to the writer. A failure names the file, and the line. */
#pragma once

#include "common/label.h"
#include "coordinator/import/csv.h"
#include "coordinator/import/rows.h"
#include "coordinator/import/trace_file.h"

struct conversation_reader {
    const struct trace_options *options;
    struct trace_facts *facts;
    struct script_writer writer;
    struct number_style style;
    size_t line; /* of the row at hand */
    struct error *error;
};

bool bailian_trace_read(struct conversation_reader *reader, struct text_file *file);
bool mlperf_trace_read(struct conversation_reader *reader, struct text_file *file);
bool tracelab_trace_read(struct conversation_reader *reader, struct text_file *file);

/* Hands each row of a JSON or CSV file to `add`; a failure names the reader's `line`. */
typedef bool row_handler(void *owner, const struct row *row);
bool conversation_reader_each_row(struct conversation_reader *reader, struct text_file *file,
                                  row_handler *add, void *owner);

/* Each takes the field of that name. One that is absent is an error if it is `REQUIRED`, and
 * otherwise leaves the output alone. */
enum presence {
    OPTIONAL,
    REQUIRED,
};

struct wanted_field {
    const char *name;
    enum field_role role;
    enum presence presence;
};

/* A length of 0 gives 1. */
bool conversation_reader_tokens(struct conversation_reader *reader, const struct row *row,
                                struct wanted_field field, int64_t *tokens);

/* A whole number, from 0. */
bool conversation_reader_count(struct conversation_reader *reader, const struct row *row,
                               struct wanted_field field, int64_t *count);

/* A number of seconds, which may be negative. */
bool conversation_reader_seconds(struct conversation_reader *reader, const struct row *row,
                                 struct wanted_field field, int64_t *time_us);

/* A text or a whole number. It replaces what the buffer held. */
bool conversation_reader_id(struct conversation_reader *reader, const struct row *row,
                            struct wanted_field field, struct buffer *id);

/* Adds a request that continues the one at that place and waits for it, unless the place is
 * CONTINUES_NONE. */
bool conversation_reader_add_after(struct conversation_reader *reader, int64_t place,
                                   struct scripted_request request);

/* Puts the file and the line before the message, and returns false. */
bool conversation_reader_fail_at(const struct conversation_reader *reader,
                                 const struct text_file *file, size_t line);

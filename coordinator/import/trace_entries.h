/* coordinator/import/trace_entries.h: gathers the requests of a timed trace or a log, whatever its
 * format, then puts them in order and packs them.
 *
 * Unless the options ask for the content, it keeps no text: only times, lengths and hashes. */
#pragma once

#include "coordinator/import/block_size.h"
#include "coordinator/import/log_messages.h"
#include "coordinator/import/log_prefixes.h"
#include "coordinator/import/trace_file.h"
#include "coordinator/import/trace_times.h"

/* One request, as a format's reader finds it. */
struct trace_request {
    const json_t *time;
    const char *time_name; /* for messages */
    int32_t input_tokens;  /* these two are 0 if the row has none */
    int32_t output_tokens;
    const json_t *answer; /* its text, for an estimate where the row has no length; or NULL */
    uint64_t *block_ids;
    size_t block_count;
    uint64_t conversation; /* the hash of its id, or 0 */
    bool has_trace_id;     /* in place of a conversation's, so it may cover only one turn */
    struct log_prompt prompt;
    size_t line;
};

/* Frees its ids and its prompt. */
void trace_request_fini(struct trace_request *request);

/* The hash of an id, which is a text or a number; 0 for no id. */
uint64_t trace_entries_hash_id(const json_t *id);

struct trace_entry {
    union {
        union trace_time as_read;
        int64_t us; /* once all rows are read */
    } time;
    int32_t input_tokens;
    int32_t output_tokens;
    uint32_t blocks_offset; /* in `blocks` */
    uint32_t block_bytes;
    uint32_t position; /* in the file; it orders entries with equal times */
    bool is_left_out;  /* a reader may set it until the entries are packed */
    bool has_text;
    bool input_is_estimated;
    bool output_is_estimated;
};

/* What only a log says of an entry. */
struct log_details {
    uint64_t conversation;
    struct kept_prompt prompt;
    uint32_t line;
    bool has_trace_id;
};

struct trace_entries {
    const struct trace_options *options;
    struct trace_facts *facts;

    /* A reader may set these. */
    bool has_details; /* before the first entry, if rows may have text or conversations */
    struct number_style style;
    struct trace_times times;
    int64_t usual_block_tokens;
    int32_t stated_block_tokens; /* by a column */

    struct trace_entry *list;
    size_t count;
    size_t capacity;
    struct log_details *details; /* by an entry's position */
    size_t details_capacity;

    struct buffer blocks;          /* every entry's ids, packed */
    struct block_size_votes votes; /* of the ids that the file gave */
    struct log_prefixes prefixes;  /* makes ids where it gave none */
    bool shares_text;
    struct log_messages messages;
};

/* The struct must not move afterwards. */
void trace_entries_init(struct trace_entries *entries, const struct trace_options *options,
                        struct trace_facts *facts);
void trace_entries_fini(struct trace_entries *entries);

bool trace_entries_add(struct trace_entries *entries, const struct trace_request *request,
                       struct error *error);

struct span trace_entries_blocks(const struct trace_entries *entries,
                                 const struct trace_entry *entry);

/* After the last row. Applies `from`, `max_idle` and `speed`, and completes the facts. It makes
 * scripts if there is content, or a conversation of several requests, and else rows. */
bool trace_entries_pack(struct trace_entries *entries, struct buffer *packed, struct error *error);

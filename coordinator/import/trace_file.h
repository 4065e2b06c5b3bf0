/* coordinator/import/trace_file.h: a timed trace or a production log, packed as
 * common/plan/packed_trace.h or conversation_script.h says.
 *
 * It reads the formats that docs/traffic.md and docs/logs.md list, and any JSON or CSV whose
 * columns the spec names. The rows may be in any order. The earliest row is time zero. */
#pragma once

#include <stdint.h>

#include "common/input/text_file.h"
#include "coordinator/import/row.h"
#include "coordinator/import/script_writer.h"
#include "coordinator/import/trace_from.h"

#define MAX_TRACE_FILE_BYTES ((size_t)8 << 30)

struct trace_options {
    double speed; /* 2 replays it in half the time */
    struct named_columns named;
    const char *time_unit;  /* one of TIME_UNIT_NAMES, or NULL to find it out */
    int64_t block_tokens;   /* or 0 to find it out */
    bool has_output_limit;  /* the spec has one, so the rows need none */
    bool has_prompt_length; /* the same for the length of the prompt */
    int32_t default_output_tokens;
    int64_t max_idle_ns; /* longer gaps and pauses are cut to it, before `speed`; 0 for no limit */
    struct trace_from from;
    bool sends_content;   /* as `content` says; without it, whether `fields.prompt` is given */
    bool forbids_content; /* the spec says `content: false` */
};

struct trace_facts {
    int64_t rows;
    int64_t span_ns;             /* from the first row to the last, at the given speed */
    int64_t block_tokens;        /* what a hash id stands for */
    int64_t rows_without_length; /* of the answer; they were given the default */
    struct script_facts scripts; /* with conversations, it is packed as scripts and not as rows */
    struct reading reading;
};

/* Call reading_fini on the facts' reading whether or not it succeeds. */
bool trace_file_read(struct text_file *file, const struct trace_options *options,
                     struct buffer *packed, struct trace_facts *facts, struct error *error);

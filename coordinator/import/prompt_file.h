/* coordinator/import/prompt_file.h: the user's own prompts, as an attachment.
 *
 * It reads plain lines, CSV and JSON, in the shapes that docs/traffic.md lists. */
#pragma once

#include <stdint.h>

#include "common/input/text_file.h"
#include "common/plan/attachment.h"
#include "coordinator/import/media.h"
#include "coordinator/import/row.h"

#define MAX_PROMPT_FILE_BYTES ((size_t)1 << 30)

/* A prompt's request fields that are sent only if every target can carry them. The spec settles
 * that, so agents never see the key. */
#define OPTIONAL_FIELDS_KEY "optional_fields"

struct prompt_file_options {
    struct named_columns named;
    struct media_source media;
    bool removes_cache_marks;
    bool keeps_no_prompts; /* only `media` is filled; that takes a fraction of the time */
};

struct prompt_facts {
    int64_t prompts;
    int64_t skipped;              /* conversations in which no user says anything */
    int64_t in_histories;         /* prompts that extend another, or that another extends */
    int64_t turns;                /* of all prompts together */
    int64_t turns_without_length; /* of the answer */
    bool has_single_turns;        /* prompts of one turn */
    bool settings_differ;         /* between prompts: the system prompt or the request's fields */
    bool has_optional_fields;
    struct reading reading;
};

/* What prompt_file_read gave. A zeroed struct has read nothing. */
struct read_prompts {
    struct attachment *prompts;
    struct prompt_facts facts;
};

void read_prompts_fini(struct read_prompts *read);

/* The caller releases the prompts; NULL on failure. Call reading_fini on the facts' reading whether
 * or not it succeeds. Only one row at a time is held as JSON values. */
struct attachment *prompt_file_read(struct text_file *file,
                                    const struct prompt_file_options *options,
                                    struct prompt_facts *facts, struct error *error);

/* One prompt, of one turn. The caller releases it. */
struct attachment *prompt_file_of_text(const char *text);

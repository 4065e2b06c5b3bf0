/* coordinator/import/reading.h: an account of how a file was read, for its user: the format, what
 * each field was used for, and what was not used. It goes into the plan, and so into reports. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/buffer.h"

enum field_role {
    ROLE_TIME,
    ROLE_PROMPT,
    ROLE_SYSTEM,
    ROLE_MEDIA,
    ROLE_REQUEST_FIELDS,
    ROLE_INPUT_TOKENS,
    ROLE_OUTPUT_TOKENS,
    ROLE_HASH_IDS,
    ROLE_CONVERSATION,
    ROLE_EXPECT,
    ROLE_UNUSED,
    ROLE_COUNT,
    ROLE_STRUCTURE = ROLE_COUNT, /* used, but not worth a mention */
};

/* A role's key in the plan, and in a spec's `fields` where it can be named there. */
extern const char *const FIELD_ROLE_NAMES[ROLE_COUNT];

/* A zeroed struct is an empty account. */
struct reading {
    const char *format;
    json_t *names[ROLE_COUNT]; /* each an object, used as an ordered set */
    json_t *remarks;
    json_t *own_format; /* holds `format`, after reading_from_json */
};

void reading_fini(struct reading *reading);

/* Notes each name once for a role. It keeps only the first few hundred. */
void reading_note_field(struct reading *reading, enum field_role role, const char *name);
bool reading_has_role(const struct reading *reading, enum field_role role);

void reading_remark(struct reading *reading, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Remarks "<what>: <count>", unless the count is 0. */
void reading_remark_count(struct reading *reading, const char *what, int64_t count);

/* {"format", "remarks": [text], and for each role that was met, its name: [field]}. The texts are
 * safe to show. The caller owns the result. */
json_t *reading_to_json(const struct reading *reading);

/* The reverse, for an account from another machine. What is not text is passed over. */
void reading_from_json(struct reading *reading, const json_t *fields);

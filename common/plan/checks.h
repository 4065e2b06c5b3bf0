/* common/plan/checks.h: what an answer can be checked for. */
#pragma once

#include "common/api.h"

enum answer_check {
    CHECK_JSON,       /* a tool call's arguments, and structured output, are JSON */
    CHECK_REPETITION, /* the answer does not end in a loop */
    CHECK_EXPECT,     /* it holds its prompt's `expect` */
    CHECK_COUNT,
};

/* In specs, plans and records. Indexed by check; NULL-terminated. */
extern const char *const CHECK_NAMES[];

enum {
    MAX_EXPECTED_TEXTS = 32 /* in one answer */
};

bool checks_any(const bool checks[CHECK_COUNT]);

/* Whether the API's answers are text that can be checked. */
bool checks_apply_to(const struct api *api);

/* common/plan/checks.h: what an answer can be checked for. */
#pragma once

enum answer_check {
    CHECK_JSON,       /* a tool call's arguments, and structured output, are JSON */
    CHECK_REPETITION, /* the answer does not end in a loop */
    CHECK_EXPECT,     /* it holds its prompt's `expect` */
    CHECK_COUNT,
};

/* In specs, plans and records. Indexed by check; NULL-terminated. */
extern const char *const CHECK_NAMES[];

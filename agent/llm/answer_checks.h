/* agent/llm/answer_checks.h: decides what one answer is checked for, and checks it once it is
 * whole. docs/checks.md says what passes.
 *
 * Checking takes linear time, in a text of bounded length. No I/O. */
#pragma once

#include "agent/llm/response_stats.h"
#include "common/plan/plan.h"

/* A zeroed struct checks nothing. It shares nothing, so it may move between threads. */
struct answer_checks {
    bool checks_json;
    bool is_structured; /* the request asks for a text that is JSON */
    bool checks_repetition;
    struct buffer expected; /* the texts that the answer must hold, each with a NUL after it */
    int64_t output_limit;
};

/* For a request with its prompt's `fields` and `expected` texts, either of which may be NULL. The
 * caller owns the result. */
struct answer_checks answer_checks_for(const struct plan *plan, const struct target *target,
                                       const json_t *fields, const json_t *expected,
                                       int64_t output_limit);
void answer_checks_fini(struct answer_checks *checks);

/* If so, the answer must be kept. */
bool answer_checks_exist(const struct answer_checks *checks);

/* Sets `checked` and `check` in a record that has its status and its token counts. */
void answer_checks_run(const struct answer_checks *checks, const struct response_stats *stats,
                       struct record *record);

/* coordinator/analysis/bad_answers.h: the findings about checked answers: how many were bad,
 * whether their share grows with load, and which checks applied to none. */
#pragma once

#include "coordinator/analysis/evidence.h"

void find_bad_answers(const struct evidence *evidence);
void find_nothing_checked(const struct evidence *evidence);
void find_unused_checks(const struct evidence *evidence);

/* Over a sweep's steps, for each target. It replaces the steps' own findings of this code. */
void find_bad_answers_in_sweep(struct summary *summary);

#define BAD_ANSWERS_FINDING "bad_answers"

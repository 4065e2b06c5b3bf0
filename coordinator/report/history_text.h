/* coordinator/report/history_text.h: what the formats of a history share. Each history_describe_
 * function appends plain text, which its caller escapes. */
#pragma once

#include "coordinator/analysis/history.h"

bool history_is_by_week(const struct history *history);
bool history_is_in_local_time(const struct history *history);
bool history_is_of_errors(const struct history *history);
bool history_is_of_share(const struct history *history); /* of errors, or of bad answers */

/* Whether the two rows differ in nothing but their region. */
bool history_have_same_target(const struct row_key *key, const struct row_key *other);

/* The column past the last stands for all of them together. */
const struct cell_summary *history_cell_of(const struct history_row *row, size_t column);

/* NULL unless the history is by week, and the row had something in the week before that one. */
const struct cell_summary *history_week_before(const struct history *history,
                                               const struct history_row *row, size_t column);

/* " by day, in UTC" */
void history_describe_columns(struct buffer *text, const struct history *history);
void history_describe_runs(struct buffer *text, const struct history *history);
void history_describe_target(struct buffer *text, const struct row_key *key);
void history_describe_failure(struct buffer *text, const struct history_row *row);
void history_describe_skip(struct buffer *text, const struct skip_total *skip);
void history_describe_note(struct buffer *text, const struct history_note *note);

/* With no sign. It never rounds to 0 or to 100. */
struct label history_label_percent(double percent);

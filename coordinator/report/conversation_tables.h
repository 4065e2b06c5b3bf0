/* coordinator/report/conversation_tables.h: whole conversations and the prefix cache, as tables and
 * lines for a terminal or for Markdown. Each is empty if the run has nothing of the kind. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/report/entry_list.h"
#include "coordinator/report/text_table.h"

/* Each has a row for every region of every target. */
struct text_table conversation_table_of_outcomes(const struct summary *summary);
struct text_table conversation_table_of_measures(const struct summary *summary);
struct text_table conversation_table_of_cache_use(const struct summary *summary);

struct text_table conversation_table_of_idle_times(const struct summary *summary);

/* Whether that table is worth its room in a short report: some target's cache expires, or it was
 * tried with a list of think times. */
bool conversation_idle_times_matter(const struct summary *summary);

/* In place of the first three tables, in a short report. */
void conversation_totals_describe(struct entry_list *entries, const struct summary *summary);

/* coordinator/cli/schedule_view.h: schedules, as the API describes them, for the terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void schedule_view_print_list(FILE *out, const json_t *listing);

/* With its estimate if it has one, and its slots. */
void schedule_view_print(FILE *out, const json_t *schedule);

/* Two of the parts of that. */
void schedule_view_print_times(FILE *out, const json_t *schedule);
void schedule_view_print_daily_use(FILE *out, const json_t *estimate);

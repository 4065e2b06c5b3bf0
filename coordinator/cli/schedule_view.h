/* coordinator/cli/schedule_view.h: prints schedules for the terminal, from the API's JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A table, with a row for each schedule. */
void schedule_view_print_list(FILE *out, const json_t *listing);

/* One schedule in full: with its estimate if it has one, and else with its slots. */
void schedule_view_print(FILE *out, const json_t *schedule);

/* The same, without its slots. */
void schedule_view_print_state(FILE *out, const json_t *schedule);

void schedule_view_print_latest_slot(FILE *out, const json_t *schedule);

/* Its timetable, next starts and budget. */
void schedule_view_print_times(FILE *out, const json_t *schedule);

/* What a day of its runs would send and spend; nothing for a one-off run. */
void schedule_view_print_daily_use(FILE *out, const json_t *estimate);

/* coordinator/cli/live_view.h: a run's progress on standard error: redrawn in place on a terminal,
 * and a plain line every few seconds anywhere else. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define LIVE_VIEW_PERIOD_NS (250 * MILLISECOND_NS)

struct live_view {
    bool is_terminal;
    int drawn_lines;      /* on the terminal now */
    int64_t next_line_ns; /* when the next plain line is due */
};

void live_view_init(struct live_view *view);

/* Call it every LIVE_VIEW_PERIOD_NS, with what run_job_describe gives. */
void live_view_show(struct live_view *view, const json_t *progress);

/* Prints a line that stays, above the view. */
void live_view_note(struct live_view *view, const char *note);

/* Erases the view from the terminal. */
void live_view_clear(struct live_view *view);

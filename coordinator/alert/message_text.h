/* coordinator/alert/message_text.h: a schedule's notices in words, as plain text. No I/O. */
#pragma once

#include "coordinator/alert/schedule_alerts.h"

/* A headline, and then a line for each notice; regions with the same news share one. There must
 * be a notice. */
void message_text_append(struct buffer *text, const struct schedule_alerts *alerts);

/* One line on an alert as it stands, with its schedule's name. */
void message_text_append_alert(struct buffer *text, const char *schedule,
                               const struct alert *alert);

/* The latest run that the notices come from, or 0. */
int64_t message_run(const struct schedule_alerts *alerts);

/* coordinator/serve/schedule_problems.h: finds what is wrong with the schedules and with what they
 * measure, and what is not known of them. It runs on the loop. */
#pragma once

#include "coordinator/serve/handlers.h"
#include "coordinator/serve/problems.h"

void schedule_problems_find(struct problems *problems, const struct serve_context *context);

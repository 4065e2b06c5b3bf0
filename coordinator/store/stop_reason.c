#include "coordinator/store/stop_reason.h"

#include <assert.h>

#include "common/memory.h"
#include "common/text.h"

/* The names are in users' stores, so they never change. */
static const struct {
    const char *name;
    const char *sentence; /* NULL if it is not fixed */
} CAUSES[] = {
    [STOP_CAUSE_NONE] = {"none", NULL},
    [STOP_CAUSE_BY_HAND] = {"by_hand", "it was stopped by hand"},
    [STOP_CAUSE_INTERRUPTED] = {"interrupted", "it was interrupted"},
    [STOP_CAUSE_SCHEDULE_REMOVED] = {"schedule_removed", "its schedule was removed"},
    [STOP_CAUSE_ERROR_LIMIT] = {"error_limit", "the error limit was reached"},
    [STOP_CAUSE_SHUTDOWN] = {"shutdown", NULL},
    [STOP_CAUSE_SETUP_FAILED] = {"setup_failed", NULL},
    [STOP_CAUSE_TOO_FEW_AGENTS] = {"too_few_agents", NULL},
    [STOP_CAUSE_AGENTS_BUSY] = {"agents_busy", NULL},
    [STOP_CAUSE_UNUSABLE_PLAN] = {"unusable_plan", NULL},
    [STOP_CAUSE_AGENT_LEFT] = {"agent_left", NULL},
    [STOP_CAUSE_MODELS_DIFFER] = {"models_differ", NULL},
    [STOP_CAUSE_SPENDING_LIMIT] = {"spending_limit", NULL},
    [STOP_CAUSE_SPOOL_FAILED] = {"spool_failed", NULL},
    [STOP_CAUSE_STORE_FAILED] = {"store_failed", NULL},
    [STOP_CAUSE_STEP_INCOMPLETE] = {"step_incomplete", NULL},
    [STOP_CAUSE_NEXT_STEP_FAILED] = {"next_step_failed", NULL},
    [STOP_CAUSE_UNKNOWN] = {"unknown", NULL},
};

const char *stop_cause_name(enum stop_cause cause)
{
    return CAUSES[cause].name;
}

enum stop_cause stop_cause_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(CAUSES); i++) {
        if (text_equals(CAUSES[i].name, name))
            return (enum stop_cause)i;
    }
    return STOP_CAUSE_UNKNOWN;
}

struct stop_reason stop_reason_for(enum stop_cause cause)
{
    assert(CAUSES[cause].sentence);
    return stop_reason_format(cause, "%s", CAUSES[cause].sentence);
}

struct stop_reason stop_reason_format(enum stop_cause cause, const char *format, ...)
{
    struct stop_reason reason = {.cause = cause};
    va_list arguments;
    va_start(arguments, format);
    text_format_line(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    return reason;
}

/* coordinator/cli/commands.h: ttfleet's commands. Results go to standard output; progress and
 * errors go to standard error. */
#pragma once

#include "common/input/options.h"
#include "common/system.h"
#include "coordinator/run/submission.h"

struct command {
    const char *name;
    struct usage usage;
    const char *const *actions; /* what its first operand may be: NULL-terminated, or NULL */
    /* With any status but EXIT_DONE, it may leave a message for main to print. */
    enum exit_status (*run)(const struct options *options, struct error *error);
};

extern const struct command DEMO_COMMAND;
extern const struct command RUN_COMMAND;
extern const struct command CHECK_COMMAND;
extern const struct command RUNS_COMMAND;
extern const struct command REPORT_COMMAND;
extern const struct command COMPARE_COMMAND;
extern const struct command HISTORY_COMMAND;
extern const struct command NOTE_COMMAND;
extern const struct command NOTES_COMMAND;
extern const struct command SERVE_COMMAND;
extern const struct command STATUS_COMMAND;
extern const struct command AGENTS_COMMAND;
extern const struct command STOP_COMMAND;
extern const struct command SCHEDULE_COMMAND;
extern const struct command FLEET_COMMAND;
extern const struct command SIM_COMMAND;

extern const struct option_rule STORE_FLAGS[]; /* --db */
extern const struct option_rule SWEEP_FLAGS[]; /* --sweep and --find-capacity */
extern const struct option_rule PREFLIGHT_FLAGS[];

/* Reads the spec file, if `path` is not NULL, and applies the flags. NULL on failure. */
struct submission *commands_read_submission(const char *path, const struct options *options,
                                            struct error *error);

bool commands_has_schedule(const struct submission *submission);

/* Fails if any of the NULL-terminated flags was given. The message is that flag, then `reason`. */
bool commands_refuse_flags(const struct options *options, const char *const *flags,
                           const char *reason, struct error *error);

/* coordinator/cli/commands.h: ttfleet's commands. Results go to standard output; progress and
 * errors go to standard error. */
#pragma once

#include "common/input/options.h"
#include "common/system.h"
#include "coordinator/spec/spec.h"

struct command {
    const char *name;
    struct usage usage;
    /* With any status but EXIT_DONE, it may leave a message for main to print. */
    enum exit_status (*run)(const struct options *options, struct error *error);
};

extern const struct command DEMO_COMMAND;
extern const struct command RUN_COMMAND;
extern const struct command CHECK_COMMAND;
extern const struct command RUNS_COMMAND;
extern const struct command REPORT_COMMAND;
extern const struct command COMPARE_COMMAND;
extern const struct command SERVE_COMMAND;
extern const struct command FLEET_COMMAND;
extern const struct command SIM_COMMAND;

/* --db */
extern const struct option_rule STORE_FLAGS[];

/* Reads the spec file, if one is given, and the flags. Call spec_fini whether or not it succeeds.
 */
bool commands_load_spec(struct spec *spec, const struct options *options, struct error *error);

/* The same in two steps, to compile one reading several times. Each result needs its _fini. */
bool commands_read_spec(struct document *document, const struct options *options,
                        struct error *error);
bool commands_compile_spec(struct spec *spec, const struct document *written,
                           const struct options *options, struct error *error);

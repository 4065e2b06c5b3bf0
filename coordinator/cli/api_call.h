/* coordinator/cli/api_call.h: what the commands that take --on have in common. */
#pragma once

#include "common/input/options.h"
#include "common/system.h"
#include "coordinator/api/client.h"

extern const struct option_rule ON_FLAGS[];
extern const struct option_rule TABLE_OR_JSON_FLAGS[];

/* --on, or else TTFLEET_URL unless a flag says that this machine is meant; NULL for neither. */
const char *api_call_url(const struct options *options);

/* Call client_fini whether or not it succeeds. */
bool api_call_open(struct client *client, const struct options *options, struct error *error);

/* Hands on the exchange's error. */
enum exit_status api_call_status(enum http_status reply, const struct exchange *exchange,
                                 struct error *error);

/* Sets the parameter of each flag that was given: "from" for --from. `flags` is NULL-terminated. */
void api_call_copy_flags(json_t *parameters, const struct options *options,
                         const char *const *flags);

/* Sets the parameter to a run's reference, which only this machine may have as a file. */
bool api_call_set_run(json_t *parameters, const char *key, const char *reference,
                      const struct options *options, struct error *error);

/* Opens a client, asks, and closes it. */
enum exit_status api_call_once(const struct options *options, const struct api_operation *operation,
                               struct exchange *exchange, struct error *error);

typedef void answer_printer(FILE *out, const json_t *answer);

/* One for JSON under `--format json`, and else `print_table`. NULL for an unknown format. */
answer_printer *api_call_choose_printer(const struct options *options, answer_printer *print_table,
                                        struct error *error);

/* As api_call_once, and prints the answer in the format asked for. */
enum exit_status api_call_to_print(const struct options *options,
                                   const struct api_operation *operation, struct exchange *exchange,
                                   answer_printer *print_table, struct error *error);

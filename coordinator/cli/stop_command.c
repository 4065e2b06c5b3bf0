/* `ttfleet stop`: ends a run on a `serve`, and keeps what it has measured. */
#include "common/log.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/watch_run.h"

static enum exit_status stop_and_wait(struct client *client, struct exchange *exchange,
                                      struct error *error)
{
    enum exit_status status =
        api_call_status(client_call(client, &STOP_RUN, exchange), exchange, error);
    if (status != EXIT_DONE)
        return status;
    struct arena arena = {0};
    struct listed_run run = listed_run_from_json(exchange->answer, &arena);
    bool has_ended = watch_run_to_end(client, &run, NULL, &arena, error);
    if (has_ended)
        log_line("stopped run %lld, after %lld requests", (long long)run.id,
                 (long long)run.requests);
    arena_fini(&arena);
    return has_ended ? EXIT_DONE : EXIT_COULD_NOT_RUN;
}

static enum exit_status stop(const struct options *options, struct error *error)
{
    struct client client;
    struct exchange exchange = {.parameters = json_object()};
    enum exit_status status = EXIT_USAGE;
    if (api_call_open(&client, options, error) &&
        api_call_set_run(exchange.parameters, "run", options_operand(options, 0), options, error))
        status = stop_and_wait(&client, &exchange, error);
    exchange_fini(&exchange);
    client_fini(&client);
    return status;
}

const struct command STOP_COMMAND = {
    .name = "stop",
    .usage = {.synopsis = "ttfleet stop RUN --on URL",
              .purpose = "Stops a run on a `serve`, and keeps what it has measured.",
              .least_operands = 1,
              .most_operands = 1,
              .tables = {ON_FLAGS}},
    .run = stop,
};

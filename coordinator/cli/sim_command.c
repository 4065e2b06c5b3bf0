/* `ttfleet sim`: the simulated server alone. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/event_loop.h"
#include "common/input/quantity.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/cli/commands.h"
#include "coordinator/sim/server.h"

enum {
    DEFAULT_PORT = 8000
};

static const struct option_rule SIM_FLAGS[] = {
    {"--host", "ADDRESS", "the IPv4 address to listen on (default 127.0.0.1)", NULL, false},
    {"--port", "N", "default 8000; 0 takes any that is free", NULL, false},
    {"--slots", "N", "requests served at once; the rest queue (default 64)", NULL, false},
    {"--ttft", "TIME", "mean wait for the first token of an empty prompt (default 30ms)", NULL,
     false},
    {"--prefill", "TIME", "added for each 1,000 tokens that are not cached (default 80ms)", NULL,
     false},
    {"--itl", "TIME", "between the tokens of a request that is alone (default 10ms)", NULL, false},
    {"--slowdown", "SHARE", "what each other request adds to that (default 1%)", NULL, false},
    {"--context-length", "N", "refuse a request whose prompt and answer have more tokens", NULL,
     false},
    {"--cache-size", "N", "tokens that the prefix cache holds (default 16000000)", NULL, false},
    {"--cache-lifetime", "TIME", "forget a prefix that was not used for this long", NULL, false},
    {"--errors", "SHARE", "requests answered with HTTP 503 (default 0%)", NULL, false},
    {"--stalls", "SHARE", "requests that pause in mid-answer (default 0%)", NULL, false},
    {"--stall", "TIME", "how long they pause (default 2s)", NULL, false},
    {"--delay", "REGION=TIME", "delay the requests of this region's agents", NULL, true},
    {"--seed", "N", "fixes which requests fail and stall (default 1)", NULL, false},
    {0},
};

/* `delays` has room for each --delay that was given. */
static bool read_delays(struct sim_delay *delays, const struct options *options,
                        struct error *error)
{
    size_t i = 0;
    const json_t *given = NULL;
    json_array_foreach (options_all(options, "--delay"), i, given) {
        const char *text = json_string_value(given);
        const char *equals = strchr(text, '=');
        int64_t delay_ns = 0;
        if (!equals || !quantity_duration(equals + 1, &delay_ns, error))
            return FAIL(error, "--delay: '%s' is not REGION=TIME, such as eu-west=80ms", text);
        delays[i] = (struct sim_delay){{text, (size_t)(equals - text)}, delay_ns};
    }
    return true;
}

static bool read_lifetime(int64_t *lifetime_ns, const struct options *options, struct error *error)
{
    static const char flag[] = "--cache-lifetime";
    if (!options_duration(options, flag, lifetime_ns, error))
        return false;
    return !options_text(options, flag) || *lifetime_ns > 0 ||
           FAIL(error, "%s: expected a time above 0; --cache-size 1 turns the cache off", flag);
}

static bool read_model(struct model_settings *model, const struct options *options,
                       struct error *error)
{
    return options_count(options, "--slots", &model->slots, error) &&
           options_duration(options, "--ttft", &model->base_ns, error) &&
           options_duration(options, "--prefill", &model->prefill_per_1k_ns, error) &&
           options_duration(options, "--itl", &model->token_ns, error) &&
           options_share(options, "--slowdown", &model->slowdown, error) &&
           options_count(options, "--context-length", &model->context_tokens, error) &&
           options_count(options, "--cache-size", &model->cache_tokens, error) &&
           read_lifetime(&model->cache_lifetime_ns, options, error) &&
           options_share(options, "--errors", &model->error_share, error) &&
           options_share(options, "--stalls", &model->stall_share, error) &&
           options_duration(options, "--stall", &model->stall_ns, error) &&
           options_count(options, "--seed", &model->seed, error);
}

static bool read_address(struct sim_settings *settings, const struct options *options,
                         struct error *error)
{
    double port = DEFAULT_PORT;
    if (!options_number(options, "--port", &port, error))
        return false;
    if (port > UINT16_MAX || port != floor(port))
        return FAIL(error, "--port: expected a whole number from 0 to 65535");
    settings->port = (int)port;
    settings->host =
        options_text(options, "--host") ? options_text(options, "--host") : "127.0.0.1";
    return true;
}

static enum exit_status serve_until_signal(const struct sim_settings *settings, struct error *error)
{
    uv_loop_t *loop = uv_default_loop();
    struct sim *sim = sim_new(loop, settings, error);
    if (!sim)
        return EXIT_COULD_NOT_RUN;
    printf("http://%s:%d/v1\n", settings->host, sim_port(sim));
    fflush(stdout);
    loop_run_until_signal(loop);
    log_line("got %lld requests, and failed %lld on purpose", (long long)sim_counts(sim).requests,
             (long long)sim_counts(sim).failures);
    sim_free(sim);
    loop_finish(loop);
    return EXIT_DONE;
}

static enum exit_status simulate(const struct options *options, struct error *error)
{
    size_t delay_count = json_array_size(options_all(options, "--delay"));
    struct sim_delay *delays = memory_new(delay_count, sizeof *delays);
    struct sim_settings settings = {
        .model = MODEL_DEFAULTS, .region_delays = delays, .region_delay_count = delay_count};
    bool valid = read_address(&settings, options, error) &&
                 read_model(&settings.model, options, error) && read_delays(delays, options, error);
    enum exit_status status = valid ? serve_until_signal(&settings, error) : EXIT_USAGE;
    free(delays);
    return status;
}

const struct command SIM_COMMAND = {
    .name = "sim",
    .usage = {.synopsis = "ttfleet sim [flags]",
              .purpose = "Serves a simulated model with OpenAI's API, and prints its URL.",
              .tables = {SIM_FLAGS}},
    .run = simulate,
};

/* `ttfleet demo`: a whole run against the simulator, or the web app on a simulated fleet, with
 * nothing to set up. */
#include <stdlib.h>

#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/http_flags.h"
#include "coordinator/cli/local_run.h"
#include "coordinator/cli/run_output.h"
#include "coordinator/demo/demo_service.h"
#include "coordinator/sim/server.h"

/* Not that of `serve`, whose clients must not reach the demo by mistake. */
#define DEFAULT_HTTP "127.0.0.1:7410"

static const struct option_rule SERVE_FLAGS[] = {
    {"--serve", NULL, "open the web app on a simulated fleet instead; the flags below are for that",
     NULL, false},
    {"--http", "ADDR", "its host:port (default " DEFAULT_HTTP ")", NULL, false},
    {0},
};

static const char *const REGIONS[] = {"sim-us-east", "sim-eu-west", "sim-ap-south", NULL};
static const int DELAYS_MS[] = {12, 85, 210}; /* one for each region */

static struct run_request *compile_request(int port, struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text,
                  "name: demo\n"
                  "target: {url: 'http://127.0.0.1:%d'}\n"
                  "prompt: {tokens: {dist: lognormal, mean: 800, stddev: 500, max: 4000}}\n"
                  "output: {tokens: 64}\n"
                  "load: {rate: 36, duration: 7s, warmup: 1s}\n"
                  "slo: ['ttft p95 < 800ms']\n",
                  port);
    struct submission *submission = submission_new();
    struct text_file *file = text_file_open_bytes("the demo", buffer_span(&text));
    document_read(&submission->document, file, error);
    struct run_request *request = run_request_compile(submission, error);
    if (request)
        field_set_flag(request->spec.plan, "simulated", true);
    text_file_close(file);
    buffer_fini(&text);
    return request;
}

static enum exit_status run_demo(const struct options *options,
                                 const struct local_run_settings *settings, struct error *error)
{
    struct sim_delay delays[ARRAY_LENGTH(DELAYS_MS)];
    for (size_t i = 0; i < ARRAY_LENGTH(DELAYS_MS); i++)
        delays[i] = (struct sim_delay){span_of(REGIONS[i]), DELAYS_MS[i] * MILLISECOND_NS};
    struct sim_settings server = {.host = "127.0.0.1",
                                  .model = MODEL_DEFAULTS,
                                  .region_delays = delays,
                                  .region_delay_count = ARRAY_LENGTH(delays)};
    struct sim *sim = sim_new(uv_default_loop(), &server, error);
    struct run_request *request = sim ? compile_request(sim_port(sim), error) : NULL;
    enum exit_status status =
        request ? local_run_execute(options, settings, request, error) : EXIT_COULD_NOT_RUN;
    if (sim)
        sim_free(sim);
    loop_finish(uv_default_loop());
    return status;
}

static enum exit_status measure(const struct options *options, struct error *error)
{
    struct buffer store_path = {0};
    struct local_run_settings settings = {.local_regions = REGIONS};
    enum exit_status status = local_run_read_files(&settings, &store_path, options, error)
                                  ? run_demo(options, &settings, error)
                                  : EXIT_USAGE;
    buffer_fini(&store_path);
    return status;
}

/* A token that was exported for the user's own `serve` counts only where one is needed. */
static bool read_http(struct http_flags *http, const struct options *options, struct error *error)
{
    if (!http_flags_read_address(http, options, DEFAULT_HTTP, error))
        return false;
    bool uses_variable =
        !address_is_local(&http->settings.address) && !options_text(options, "--token-file");
    if (!http_flags_read_access(http, options, uses_variable ? getenv("TTFLEET_TOKEN") : NULL,
                                error))
        return false;
    if (uses_variable)
        log_line("sign in with the token in TTFLEET_TOKEN");
    return true;
}

static enum exit_status serve(const struct options *options, struct error *error)
{
    struct http_flags http = {0};
    enum exit_status status = EXIT_USAGE;
    if (read_http(&http, options, error)) {
        status = demo_service_run(uv_default_loop(), &http.settings, error);
        loop_finish(uv_default_loop());
    }
    http_flags_fini(&http);
    return status;
}

static bool refuse_flags(const struct options *options, const struct option_rule *table,
                         const char *reason, struct error *error)
{
    for (const struct option_rule *rule = table; rule->flag; rule++) {
        if (options_text(options, rule->flag))
            return FAIL(error, "%s %s", rule->flag, reason);
    }
    return true;
}

static bool check_flags(const struct options *options, struct error *error)
{
    static const char with_serve[] = "goes with --serve";
    if (!options_text(options, "--serve"))
        return refuse_flags(options, SERVE_FLAGS, with_serve, error) &&
               refuse_flags(options, HTTP_ACCESS_FLAGS, with_serve, error);
    return refuse_flags(options, RUN_OUTPUT_FLAGS,
                        "does not go with --serve, which prints no report", error) &&
           refuse_flags(options, STORE_FLAGS, "does not go with --serve, whose store is temporary",
                        error);
}

static enum exit_status demo(const struct options *options, struct error *error)
{
    if (!check_flags(options, error))
        return EXIT_USAGE;
    return options_text(options, "--serve") ? serve(options, error) : measure(options, error);
}

const struct command DEMO_COMMAND = {
    .name = "demo",
    .usage = {.synopsis = "ttfleet demo [--serve]",
              .purpose =
                  "Measures a simulated server from three simulated regions, in ten seconds.",
              .tables = {RUN_OUTPUT_FLAGS, STORE_FLAGS, SERVE_FLAGS, HTTP_ACCESS_FLAGS}},
    .run = demo,
};

/* `ttfleet demo`: a whole run against the simulator, with nothing to set up. */
#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/local_run.h"
#include "coordinator/cli/run_output.h"
#include "coordinator/sim/server.h"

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

static enum exit_status demo(const struct options *options, struct error *error)
{
    struct buffer store_path = {0};
    struct local_run_settings settings = {.local_regions = REGIONS};
    enum exit_status status = local_run_read_files(&settings, &store_path, options, error)
                                  ? run_demo(options, &settings, error)
                                  : EXIT_USAGE;
    buffer_fini(&store_path);
    return status;
}

const struct command DEMO_COMMAND = {
    .name = "demo",
    .usage = {.synopsis = "ttfleet demo",
              .purpose =
                  "Measures a simulated server from three simulated regions, in ten seconds.",
              .tables = {RUN_OUTPUT_FLAGS, STORE_FLAGS}},
    .run = demo,
};

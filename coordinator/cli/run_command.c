/* `ttfleet run` and `ttfleet demo`. */
#include "common/fields.h"
#include "common/memory.h"
#include "common/timer.h"
#include "coordinator/campaign/series.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/listening.h"
#include "coordinator/cli/results.h"
#include "coordinator/sim/sim.h"
#include "coordinator/spec/overrides.h"
#include "coordinator/store/store.h"

static const int64_t DEFAULT_WAIT_NS = 120 * SECOND_NS;

static const struct option_rule RUN_FLAGS[] = {
    {"--no-preflight", NULL, "send nothing before the start; prompt lengths are not fitted", NULL,
     false},
    {"--region", "NAME", "what to call this machine's region (default: local)", NULL, false},
    {"--agents", "N", "with --listen: how many to wait for (default: all that dial in)", NULL,
     false},
    {"--wait", "TIME", "with --listen: how long to wait for them (default 2m)", NULL, false},
    {0},
};

static bool read_files(struct measurement_settings *settings, struct buffer *store_path,
                       const struct options *options, struct error *error)
{
    if (!store_choose_path(store_path, options_text(options, "--db"), error))
        return false;
    settings->store_path = store_path->data;
    return results_check_files(options, store_path->data, error);
}

/* `series` is NULL for a single run. */
static enum exit_status measure(const struct options *options,
                                const struct measurement_settings *settings,
                                const struct spec *spec, struct series *series, struct error *error)
{
    struct measurement *measurement = measurement_new(uv_default_loop(), settings, error);
    if (!measurement)
        return EXIT_COULD_NOT_RUN;
    struct outcome outcome =
        series ? series_conduct(series, measurement, spec) : measurement_conduct(measurement, spec);
    measurement_free(measurement);
    return results_publish(options, settings->store_path, &outcome, error);
}

static bool read_remote_fleet(struct measurement_settings *settings, const struct options *options,
                              struct error *error)
{
    int64_t agents = 0;
    if (options_text(options, "--region"))
        return FAIL(error, "--region names the embedded agent, and with --listen there is none");
    if (!listening_read(&settings->listening, options, error) ||
        !options_count(options, "--agents", &agents, error) ||
        !options_duration(options, "--wait", &settings->wait_ns, error))
        return false;
    settings->agent_count = (size_t)agents;
    return true;
}

static bool read_local_fleet(struct measurement_settings *settings, const struct spec *spec,
                             const char **region, const struct options *options,
                             struct error *error)
{
    static const char *const remote_flags[] = {"--agents", "--wait", "--fleet", "--insecure"};
    for (size_t i = 0; i < ARRAY_LENGTH(remote_flags); i++) {
        if (options_text(options, remote_flags[i]))
            return FAIL(error, "%s goes with --listen HOST:PORT", remote_flags[i]);
    }
    if (!options_name(options, "--region", region, error))
        return false;
    settings->local_regions = region;
    settings->agent_count = 1;
    const char *wanted = NULL;
    json_t *weight = NULL;
    json_object_foreach (spec->regions, wanted, weight) {
        if (!text_equals(wanted, *region))
            return FAIL(error,
                        "the spec names region %s, and the only agent is this machine, in '%s'; "
                        "let agents dial in with --listen, or give --region",
                        wanted, *region);
    }
    return true;
}

static enum exit_status run(const struct options *options, struct error *error)
{
    struct spec spec;
    struct series series;
    struct buffer store_path = {0};
    const char *region = "local";
    struct measurement_settings settings = {.wait_ns = DEFAULT_WAIT_NS};
    enum exit_status status = EXIT_WRONG_CALL;
    if (series_init(&series, options, &spec, error) &&
        read_files(&settings, &store_path, options, error) &&
        (options_text(options, "--listen")
             ? read_remote_fleet(&settings, options, error)
             : read_local_fleet(&settings, &spec, &region, options, error))) {
        status = measure(options, &settings, &spec, series.parameter ? &series : NULL, error);
        loop_finish(uv_default_loop());
    }
    series_fini(&series);
    spec_fini(&spec);
    buffer_fini(&store_path);
    return status;
}

static const char *const DEMO_REGIONS[] = {"sim-us-east", "sim-eu-west", "sim-ap-south"};
static const int DEMO_DELAYS_MS[] = {12, 85, 210};

static bool compile_demo_spec(struct spec *spec, int port, struct error *error)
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
    struct document document;
    document_init(&document);
    struct text_file *file = text_file_open_bytes("the demo", buffer_span(&text));
    bool valid = document_read(&document, file, error) && spec_compile(spec, &document, error);
    json_object_set_new(spec->plan, "simulated", json_true());
    text_file_close(file);
    document_fini(&document);
    buffer_fini(&text);
    return valid;
}

static enum exit_status run_demo(const struct options *options,
                                 const struct measurement_settings *settings, struct error *error)
{
    json_t *delays = json_object();
    for (size_t i = 0; i < ARRAY_LENGTH(DEMO_REGIONS); i++)
        field_set_integer(delays, DEMO_REGIONS[i], DEMO_DELAYS_MS[i] * MILLISECOND_NS);
    struct sim_settings server = {.host = "127.0.0.1", .model = MODEL_DEFAULTS, .delays = delays};
    struct sim *sim = sim_new(uv_default_loop(), &server, error);
    struct spec spec = {0};
    enum exit_status status = EXIT_COULD_NOT_RUN;
    if (sim && compile_demo_spec(&spec, sim_port(sim), error))
        status = measure(options, settings, &spec, NULL, error);
    if (sim)
        sim_free(sim);
    loop_finish(uv_default_loop());
    spec_fini(&spec);
    json_decref(delays);
    return status;
}

static enum exit_status demo(const struct options *options, struct error *error)
{
    struct buffer store_path = {0};
    struct measurement_settings settings = {.local_regions = DEMO_REGIONS,
                                            .agent_count = ARRAY_LENGTH(DEMO_REGIONS),
                                            .wait_ns = DEFAULT_WAIT_NS};
    enum exit_status status = read_files(&settings, &store_path, options, error)
                                  ? run_demo(options, &settings, error)
                                  : EXIT_WRONG_CALL;
    buffer_fini(&store_path);
    return status;
}

const struct command RUN_COMMAND = {
    .name = "run",
    .usage = {.synopsis = "ttfleet run [SPEC] [flags]",
              .purpose =
                  "Measures a server, from this machine or from agents that dial in.\n"
                  "SPEC is a YAML or JSON file, and flags override it. Only the URL is needed.",
              .most_operands = 1,
              .tables = {SPEC_FLAGS, RUN_FLAGS, SERIES_FLAGS, LISTENING_FLAGS, RESULT_FLAGS,
                         STORE_FLAGS}},
    .run = run,
};

const struct command DEMO_COMMAND = {
    .name = "demo",
    .usage = {.synopsis = "ttfleet demo",
              .purpose =
                  "Measures a simulated server from three simulated regions, in ten seconds.",
              .tables = {RESULT_FLAGS, STORE_FLAGS}},
    .run = demo,
};

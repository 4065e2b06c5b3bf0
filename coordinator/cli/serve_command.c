/* `ttfleet serve`: reads its command line into the settings of the service. */
#include <stdlib.h>
#include <string.h>

#include "coordinator/cli/alert_flags.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/http_flags.h"
#include "coordinator/cli/listen_flags.h"
#include "coordinator/serve/service.h"
#include "coordinator/spec/secrets.h"
#include "coordinator/store/store.h"

#define DEFAULT_HTTP "127.0.0.1:7401"

static const struct option_rule HTTP_FLAGS[] = {
    {"--http", "ADDR", "host:port of the API and the web app (default " DEFAULT_HTTP ")", NULL,
     false},
    {0},
};

static const struct option_rule SERVICE_FLAGS[] = {
    {"--allow-key", "VAR=HOST", "let specs send the key in this variable to that host", NULL, true},
    {"--keep", "TIME", "delete runs older than this, such as 90d (default: keep all)", NULL, false},
    {0},
};

static const struct option_rule LOCAL_AGENT_FLAGS[] = {
    {"--local-agent", NULL, "make load from this process too; the flags below are for that", NULL,
     false},
    {"--region", "NAME", "what to call its region (default: local)", NULL, false},
    {0},
};

/* The settings, and what they borrow. */
struct setup {
    struct service_settings service;
    struct agent_settings agent;
    struct key_policy key_policy;
    struct buffer store_path;
    struct buffer state_folder;
    struct http_flags http;
    struct alert_urls alert_urls;
};

static bool check_timezone(const char *name, struct error *error)
{
    struct zone *zone = name ? zone_new(name, error) : NULL;
    bool valid = !name || zone || FAIL(error, "--timezone: %s", error->text);
    zone_free(zone);
    return valid;
}

static bool read_agents(struct setup *setup, const struct options *options, struct error *error)
{
    static const char *const listening[] = {"--fleet", "--insecure", NULL};
    static const char *const local[] = {"--region",       "--timezone",    "--state",
                                        "--allow-target", "--max-streams", "--max-rate",
                                        "--no-capture",   "--workers",     NULL};
    bool listens = options_text(options, "--listen") != NULL;
    if (!listens && !options_text(options, "--local-agent"))
        return FAIL(error, "who makes the load? Give --listen HOST:PORT for agents to dial, "
                           "--local-agent, or both");
    if (listens ? !listen_flags_read(&setup->service.listening, options, error)
                : !commands_refuse_flags(options, listening, "goes with --listen", error))
        return false;
    if (!options_text(options, "--local-agent"))
        return commands_refuse_flags(options, local, "goes with --local-agent", error);
    setup->agent.region = "local";
    setup->service.local_agents = &setup->agent;
    setup->service.local_agent_count = 1;
    return options_name(options, "--region", &setup->agent.region, error) &&
           agent_read_flags(&setup->agent, &setup->state_folder, options, error) &&
           check_timezone(setup->agent.timezone, error);
}

static bool read_http(struct setup *setup, const struct options *options, struct error *error)
{
    bool valid = http_flags_read_address(&setup->http, options, DEFAULT_HTTP, error) &&
                 http_flags_read_access(&setup->http, options, getenv("TTFLEET_TOKEN"), error);
    setup->service.http = setup->http.settings;
    return valid;
}

static bool read_key_policy(struct setup *setup, const struct options *options, struct error *error)
{
    const json_t *rules = options_all(options, "--allow-key");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *rule = json_string_value(json_array_get(rules, i));
        if (!key_policy_allow(&setup->key_policy, rule, error))
            return FAIL(error, "--allow-key: %s", error->text);
    }
    return true;
}

/* It insists on a unit: a bare 90 would mean seconds, and delete every run. */
static bool read_retention(struct setup *setup, const struct options *options, struct error *error)
{
    const char *keep = options_text(options, "--keep");
    if (!options_duration(options, "--keep", &setup->service.keep_ns, error))
        return false;
    if (keep && (setup->service.keep_ns < SECOND_NS || !strpbrk(keep, "smhd")))
        return FAIL(error, "--keep: expected a time with a unit, such as 90d");
    return true;
}

static bool read_setup(struct setup *setup, const struct options *options, struct error *error)
{
    if (!read_key_policy(setup, options, error) ||
        !store_choose_path(&setup->store_path, options_text(options, "--db"), error) ||
        !read_retention(setup, options, error))
        return false;
    setup->service.store_path = setup->store_path.data;
    setup->service.key_policy = &setup->key_policy;
    setup->service.spec_paths = options->operands;
    return read_agents(setup, options, error) && read_http(setup, options, error) &&
           alert_flags_read(&setup->service.alerts, &setup->alert_urls, options, error);
}

static enum exit_status serve(const struct options *options, struct error *error)
{
    struct setup setup = {0};
    enum exit_status status = EXIT_USAGE;
    /* Runs' assessments and the next steps of sweeps share these threads. */
    setenv("UV_THREADPOOL_SIZE", "16", false);
    if (read_setup(&setup, options, error)) {
        status = service_run(uv_default_loop(), &setup.service, error);
        loop_finish(uv_default_loop());
    }
    key_policy_fini(&setup.key_policy);
    buffer_fini(&setup.store_path);
    buffer_fini(&setup.state_folder);
    http_flags_fini(&setup.http);
    alert_urls_fini(&setup.alert_urls);
    return status;
}

const struct command SERVE_COMMAND = {
    .name = "serve",
    .usage =
        {.synopsis = "ttfleet serve [SPEC...] --listen ADDR | --local-agent",
         .purpose =
             "Keeps agents connected, takes runs, follows schedules, and serves the web app.\n"
             "Each SPEC is a file with a `schedule`. SIGHUP reads those and the token files again.",
         .most_operands = MAX_SCHEDULES,
         .tables = {LISTEN_FLAGS, HTTP_FLAGS, HTTP_ACCESS_FLAGS, SERVICE_FLAGS, ALERT_FLAGS,
                    STORE_FLAGS, LOCAL_AGENT_FLAGS, AGENT_FLAGS}},
    .run = serve,
};

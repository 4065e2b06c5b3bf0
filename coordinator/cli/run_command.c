/* `ttfleet run`: on this machine, on agents that dial in, or on a `serve`. */
#include <errno.h>
#include <time.h>

#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/foreign_flags.h"
#include "coordinator/cli/key_forwarding.h"
#include "coordinator/cli/listen_flags.h"
#include "coordinator/cli/local_run.h"
#include "coordinator/cli/run_output.h"
#include "coordinator/cli/schedule_command.h"
#include "coordinator/cli/watch_run.h"
#include "coordinator/fleet/local_agents.h"
#include "coordinator/schedule/timetable.h"
#include "coordinator/spec/flags.h"
#include "coordinator/spec/key_source.h"

static const struct option_rule RUN_FLAGS[] = {
    {"--region", "NAME", "what to call this machine's region (default: local)", NULL, false},
    {"--workers", "N", "cores to measure on, or `auto` for all (default 1)", WORKERS_CHOICES,
     false},
    {"--agents", "N", "with --listen or --on: how many to wait for (default: all there are)", NULL,
     false},
    {"--wait", "TIME", "and how long to wait for them, or in the queue (default 2m)", NULL, false},
    {"--detach", NULL, "with --on: print the run's number, and leave it going", NULL, false},
    {0},
};

/* Without --listen the only agent is the embedded one, so the spec may name no other region. */
static bool read_local_region(const struct spec *spec, const char **region,
                              const struct options *options, struct error *error)
{
    static const char *const listen_only_flags[] = {"--agents", "--wait", "--fleet", "--insecure",
                                                    NULL};
    if (!commands_refuse_flags(options, listen_only_flags, "goes with --listen HOST:PORT", error) ||
        !options_name(options, "--region", region, error))
        return false;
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

static bool read_listen_flags(struct hub_settings *settings, const struct options *options,
                              struct error *error)
{
    if (options_text(options, "--region"))
        return FAIL(error, "--region names the embedded agent, and with --listen there is none");
    if (options_text(options, "--workers"))
        return FAIL(
            error,
            "with --listen the agents make the load, so give --workers to each ttfleet-agent");
    return listen_flags_read(settings, options, error);
}

/* So that a mistake shows now, and not when the run is due. */
static bool try_key_sources(const struct spec *spec, struct error *error)
{
    const char *target = NULL;
    json_t *source = NULL;
    json_object_foreach (spec->key_sources, target, source) {
        json_t *trial = json_deep_copy(source);
        bool works = key_source_read(trial, error);
        json_decref(trial);
        if (!works)
            return FAIL(error, "`%s` of target %s gave no key: %s", key_source_name(source), target,
                        error->text);
    }
    return true;
}

static bool sleep_until_due(struct document *document, struct error *error)
{
    struct timetable *timetable = timetable_new(document, clock_wall_us(), error);
    if (!timetable)
        return false;
    int64_t due_us = timetable_next(timetable, clock_wall_us());
    struct timespec due = {due_us / SECOND_US, due_us % SECOND_US * MICROSECOND_NS};
    if (due_us == NO_SLOT)
        error_set(error, "--at: that time has passed (%s)", timetable_text(timetable));
    else
        log_line("waiting to run %s", timetable_text(timetable));
    timetable_free(timetable);
    while (due_us != NO_SLOT && clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &due, NULL) == EINTR)
        continue;
    return due_us != NO_SLOT;
}

/* With this process as the coordinator. Both this and run_on_serve take over the submission. */
static enum exit_status run_here(struct submission *submission, const struct options *options,
                                 struct error *error)
{
    static const char *const serve_only_flags[] = {"--detach", NULL};
    const char *regions[] = {"local", NULL};
    bool listens = options_text(options, "--listen") != NULL;
    struct local_run_settings settings = {.local_regions = listens ? NULL : regions};
    struct buffer store_path = {0};
    struct run_request *request = run_request_compile(submission, error);
    enum exit_status status = EXIT_USAGE;
    if (request && commands_refuse_flags(options, serve_only_flags, "goes with --on URL", error) &&
        local_run_read_files(&settings, &store_path, options, error) &&
        (listens ? read_listen_flags(&settings.listening, options, error)
                 : read_local_region(&request->spec, regions, options, error)) &&
        agent_read_workers(&settings.workers, options, error) &&
        (!options_text(options, "--at") || (try_key_sources(&request->spec, error) &&
                                            sleep_until_due(&submission->document, error)))) {
        status = local_run_execute(options, &settings, request, error);
        loop_finish(uv_default_loop());
    } else {
        run_request_free(request);
    }
    buffer_fini(&store_path);
    return status;
}

static enum exit_status follow_run(struct client *client, struct listed_run run,
                                   const json_t *key_sources, struct arena *arena,
                                   const struct options *options, struct error *error)
{
    long long number = run.id;
    log_line("run %lld on %s", number, client->url.data);
    if (!watch_run_to_end(client, &run, key_sources, arena, error)) {
        error_set(error, "no longer following run %lld, which may go on: %s", number, error->text);
        return EXIT_COULD_NOT_RUN;
    }
    struct run_outcome outcome = {.status = EXIT_USAGE, .has_started = run.has_started};
    if (run.was_refused)
        outcome.stop_reason =
            stop_reason_format(STOP_CAUSE_UNKNOWN, "%s", run.reason ? run.reason : "");
    else
        text_clean(outcome.run_key, sizeof outcome.run_key, run.key);
    return run_output_publish(options, client, &outcome, error);
}

static bool check_keys_are_safe_to_send(const struct client *client,
                                        const struct submission *submission, const json_t *body,
                                        const struct options *options, struct error *error)
{
    bool has_keys = json_object_size(json_object_get(body, "variables")) > 0 ||
                    field_is_set(body, "keys") || submission_find_sent_key(submission) ||
                    submission_find_secret(submission);
    return !has_keys || client->is_private || options_text(options, "--insecure") ||
           FAIL(error,
                "the run's keys would go to %s unencrypted; use https, keys that serve has "
                "(--allow-key), or --insecure",
                client->url.data);
}

static enum exit_status start_on_serve(struct client *client, struct submission *submission,
                                       const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"POST", "/runs", NULL, false};
    json_t *key_sources = key_forwarding_read_sources(&submission->document, error);
    if (!key_sources)
        return EXIT_USAGE;
    struct exchange exchange = {.body = submission_to_json(submission, true, error)};
    if (exchange.body)
        key_forwarding_add_keys(exchange.body, key_sources);
    enum exit_status status = EXIT_USAGE;
    if (exchange.body &&
        check_keys_are_safe_to_send(client, submission, exchange.body, options, error))
        status = api_call_status(client_call(client, &operation, &exchange), &exchange, error);
    struct arena arena = {0};
    struct listed_run run = listed_run_from_json(exchange.answer, &arena);
    if (status == EXIT_DONE && options_text(options, "--detach")) {
        key_forwarding_warn_of_detaching(key_sources);
        printf("%lld\n", (long long)run.id);
    } else if (status == EXIT_DONE) {
        status = follow_run(client, run, key_sources, &arena, options, error);
    }
    json_decref(key_sources);
    arena_fini(&arena);
    exchange_fini(&exchange);
    return status;
}

static bool check_flags_for_serve(const struct options *options, struct error *error)
{
    static const char *const local_flags[] = {"--listen", "--fleet", "--region", NULL};
    static const char *const output_flags[] = {"--json", "--records", "--html", "--format", NULL};
    static const char *const waiting_flags[] = {"--agents", "--wait", NULL};
    bool has_start_time = options_text(options, "--at") != NULL;
    if (options_text(options, "--workers"))
        return FAIL(error, "with --on the agents of `serve` make the load, so give --workers to "
                           "each ttfleet-agent, or to `serve --local-agent`");
    return commands_refuse_flags(options, local_flags, "does not go with --on", error) &&
           (!has_start_time ||
            commands_refuse_flags(options, waiting_flags,
                                  "does not go with --at; see `deadline` in the spec's schedule",
                                  error)) &&
           ((!has_start_time && !options_text(options, "--detach")) ||
            commands_refuse_flags(options, output_flags,
                                  "needs the run to be followed; use `ttfleet report` afterwards",
                                  error)) &&
           run_output_check_files(options, NULL, error);
}

static enum exit_status run_on_serve(struct submission *submission, const struct options *options,
                                     struct error *error)
{
    struct client client = {0};
    enum exit_status status = EXIT_USAGE;
    if (check_flags_for_serve(options, error) && api_call_open(&client, options, error))
        status = options_text(options, "--at")
                     ? schedule_command_add(submission, options, error)
                     : start_on_serve(&client, submission, options, error);
    client_fini(&client);
    submission_free(submission);
    return status;
}

static enum exit_status run(const struct options *options, struct error *error)
{
    static const char *const start_time_flags[] = {"--timezone", NULL};
    bool has_start_time = options_text(options, "--at") != NULL;
    if (!has_start_time &&
        !commands_refuse_flags(options, start_time_flags, "goes with --at", error))
        return EXIT_USAGE;
    struct submission *submission =
        commands_read_submission(options_operand(options, 0), options, error);
    if (!submission)
        return EXIT_USAGE;
    if (!has_start_time && commands_has_schedule(submission))
        log_line("running it once, now; `ttfleet schedule add` follows its schedule");
    return api_call_url(options) ? run_on_serve(submission, options, error)
                                 : run_here(submission, options, error);
}

const struct command RUN_COMMAND = {
    .name = "run",
    .usage =
        {.synopsis = "ttfleet run [SPEC] [flags]",
         .purpose =
             "Measures a server, from this machine, from agents that dial in, or on a `serve`.\n"
             "SPEC is a YAML or JSON file, and flags override it. Only the URL is needed.",
         .most_operands = 1,
         .tables = {SPEC_FLAGS, PREFLIGHT_FLAGS, SWEEP_FLAGS, ONCE_FLAGS, RUN_FLAGS, ON_FLAGS,
                    LISTEN_FLAGS, RUN_OUTPUT_FLAGS, STORE_FLAGS},
         .foreign = FOREIGN_FLAGS},
    .run = run,
};

#include "coordinator/demo/demo_service.h"

#include <glib/gstdio.h>

#include "common/log.h"
#include "coordinator/demo/past.h"

/* So that a demo which is left open does not fill the disk. */
static const int64_t KEEP_NS = SECOND_NS * DAY_S * 15;

struct demo {
    uv_loop_t *loop;
    struct conditions conditions;
    struct simulators simulators;
    char *folder;
    char *store_path;
    bool is_interrupted;
};

static void on_stop_signal(void *argument)
{
    struct demo *demo = argument;
    demo->is_interrupted = true;
}

static bool make_folder(struct demo *demo, struct error *error)
{
    GError *failure = NULL;
    demo->folder = g_dir_make_tmp("ttfleet-demo-XXXXXX", &failure);
    if (!demo->folder) {
        error_set(error, "cannot make a folder for the demo's store: %s", failure->message);
        g_error_free(failure);
        return false;
    }
    demo->store_path = g_build_filename(demo->folder, "demo.db", NULL);
    return true;
}

static void remove_folder(const char *path)
{
    GDir *folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return;
    for (const char *name = g_dir_read_name(folder); name; name = g_dir_read_name(folder)) {
        char *file = g_build_filename(path, name, NULL);
        g_remove(file);
        g_free(file);
    }
    g_dir_close(folder);
    g_rmdir(path);
}

static bool prepare(struct demo *demo, struct error *error)
{
    if (!conditions_init(&demo->conditions, clock_wall_us(), error) ||
        !simulators_open(&demo->simulators, demo->loop, &demo->conditions, error) ||
        !make_folder(demo, error))
        return false;
    log_line("simulating two weeks of a fleet, in %s, which is removed at the end", demo->folder);
    struct past_settings past = {
        .store_path = demo->store_path,
        .simulators = &demo->simulators,
        .loop = demo->loop,
        .is_interrupted = &demo->is_interrupted,
    };
    return past_write(&past, error);
}

static enum exit_status serve(struct demo *demo, const struct http_server_settings *http,
                              struct error *error)
{
    struct agent_settings agents[STORY_REGION_COUNT];
    for (size_t i = 0; i < STORY_REGION_COUNT; i++)
        agents[i] = (struct agent_settings){
            .region = STORY.regions[i].name,
            .timezone = STORY.regions[i].timezone,
            .policy.allowed_hosts = demo->simulators.hosts,
        };
    struct service_settings settings = {
        .store_path = demo->store_path,
        .http = *http,
        .local_agents = agents,
        .local_agent_count = STORY_REGION_COUNT,
        .key_policy = &demo->simulators.policy,
        .keep_ns = KEEP_NS,
        .is_simulated = true,
        .first_run = simulators_request(&demo->simulators, STORY.live_spec, NULL, error),
    };
    return settings.first_run ? service_run(demo->loop, &settings, error) : EXIT_COULD_NOT_RUN;
}

enum exit_status demo_service_run(uv_loop_t *loop, const struct http_server_settings *http,
                                  struct error *error)
{
    struct demo demo = {.loop = loop};
    /* These outlast the service's own, so that no signal leaves the folder behind. */
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, &demo);
    enum exit_status status = EXIT_COULD_NOT_RUN;
    if (prepare(&demo, error))
        status = serve(&demo, http, error);
    else if (demo.is_interrupted)
        status = EXIT_DONE;
    if (demo.folder)
        remove_folder(demo.folder);
    g_free(demo.folder);
    g_free(demo.store_path);
    simulators_close(&demo.simulators);
    conditions_fini(&demo.conditions);
    stop_signals_free(signals);
    return status;
}

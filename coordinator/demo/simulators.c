#include "coordinator/demo/simulators.h"

#include "common/clock.h"
#include "common/text.h"
#include "coordinator/run/simulated_targets.h"

#define LOOPBACK "127.0.0.1"

/* Enough for a visitor's conversations. The default would grow for days with random prompts. */
enum {
    CACHE_TOKENS = 1000 * 1000
};

static const int64_t UPDATE_PERIOD_NS = 20 * SECOND_NS;

static void update_delays(void *argument)
{
    struct simulators *simulators = argument;
    int64_t now_us = clock_wall_us();
    for (enum story_server_id server = 0; server < STORY_SERVER_COUNT; server++) {
        for (enum story_region_id region = 0; region < STORY_REGION_COUNT; region++) {
            struct sim_delay delay = {
                .region = span_of(STORY.regions[region].name),
                .delay_ns = conditions_delay_ns(simulators->conditions, server, region, now_us),
            };
            sim_set_delay(simulators->servers[server], delay);
        }
    }
}

static bool open_server(struct simulators *simulators, uv_loop_t *loop, enum story_server_id server,
                        struct error *error)
{
    const struct conditions *conditions = simulators->conditions;
    struct sim_settings settings = {
        .host = LOOPBACK,
        .model = conditions_model(conditions, server, conditions->began_us),
    };
    settings.model.cache_tokens = CACHE_TOKENS;
    struct sim *sim = sim_new(loop, &settings, error);
    if (!sim)
        return false;
    simulators->servers[server] = sim;
    json_array_append_new(simulators->hosts, json_sprintf(LOOPBACK ":%d", sim_port(sim)));
    json_array_append_new(simulators->urls,
                          json_sprintf("http://%s", simulators_host(simulators, server)));
    return true;
}

bool simulators_open(struct simulators *simulators, uv_loop_t *loop,
                     const struct conditions *conditions, struct error *error)
{
    *simulators = (struct simulators){
        .conditions = conditions,
        .timer = timer_new(loop, update_delays, simulators),
        .urls = json_array(),
        .hosts = json_array(),
    };
    simulators->policy.simulator_urls = simulators->urls;
    for (enum story_server_id server = 0; server < STORY_SERVER_COUNT; server++) {
        if (!open_server(simulators, loop, server, error))
            return false;
    }
    update_delays(simulators);
    timer_repeat(simulators->timer, UPDATE_PERIOD_NS);
    return true;
}

void simulators_close(struct simulators *simulators)
{
    for (size_t i = 0; i < STORY_SERVER_COUNT; i++) {
        if (simulators->servers[i])
            sim_free(simulators->servers[i]);
    }
    timer_free(simulators->timer);
    json_decref(simulators->urls);
    json_decref(simulators->hosts);
}

static const char *url_of(const struct simulators *simulators, enum story_server_id server)
{
    return json_string_value(json_array_get(simulators->urls, server));
}

json_t *simulators_submission(const struct simulators *simulators, const char *spec,
                              const char *sweep)
{
    struct buffer text = {0};
    struct buffer placeholder = {0};
    buffer_append_text(&text, spec);
    for (enum story_server_id server = 0; server < STORY_SERVER_COUNT; server++) {
        buffer_clear(&placeholder);
        buffer_format(&placeholder, "@%s", STORY.servers[server].name);
        text_replace(&text, placeholder.data, url_of(simulators, server));
    }
    json_t *fields = json_pack("{ss ss*}", "spec", text.data, "sweep", sweep);
    buffer_fini(&placeholder);
    buffer_fini(&text);
    return fields;
}

struct run_request *simulators_request(const struct simulators *simulators, const char *spec,
                                       const char *sweep, struct error *error)
{
    json_t *fields = simulators_submission(simulators, spec, sweep);
    struct submission *submission = submission_from_json(fields, &simulators->policy, error);
    json_decref(fields);
    struct run_request *request = submission ? run_request_compile(submission, error) : NULL;
    if (request)
        request->is_served = true;
    return request;
}

enum story_server_id simulators_server_at(const struct simulators *simulators, const char *url)
{
    enum story_server_id server = 0;
    while (server + 1 < STORY_SERVER_COUNT &&
           !simulated_targets_is_at(url, url_of(simulators, server)))
        server++;
    return server;
}

const char *simulators_host(const struct simulators *simulators, enum story_server_id server)
{
    return json_string_value(json_array_get(simulators->hosts, server));
}

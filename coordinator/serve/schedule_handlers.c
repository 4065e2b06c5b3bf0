/* Handlers that add, list, pause, run and remove schedules. */
#include <string.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/serve/schedule_slots.h"
#include "coordinator/serve/schedule_source.h"

/* How many of its newest slots a schedule comes with, unless the request gives a limit. */
enum {
    SLOTS_SHOWN_IN_LIST = 24,
    SLOTS_SHOWN_ALONE = 200
};

static enum http_status list_schedules(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    GPtrArray *schedules = scheduler_list(context->scheduler);
    json_t *described = json_array();
    for (guint i = 0; i < schedules->len; i++)
        json_array_append_new(described, schedule_describe(schedules->pdata[i]));
    g_ptr_array_unref(schedules);
    call->exchange->answer = json_pack("{so}", "schedules", described);
    return HTTP_OK;
}

enum http_status handle_list_schedules(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = list_schedules, .exchange = exchange};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status != HTTP_OK)
        return status;
    return schedule_slots_add(&context->store, exchange,
                              json_object_get(exchange->answer, "schedules"), SLOTS_SHOWN_IN_LIST);
}

/* The schedule that the request names; or NULL, with the exchange's error set. */
static const struct schedule *find_named(const struct serve_context *context,
                                         struct exchange *exchange)
{
    const char *name = field_text(exchange->parameters, "name");
    const struct schedule *schedule = scheduler_find(context->scheduler, name);
    if (!schedule)
        error_set(&exchange->error, "there is no schedule named '%s'", name);
    return schedule;
}

static enum http_status find_schedule(void *owner, struct loop_call *call)
{
    const struct schedule *schedule = find_named(owner, call->exchange);
    if (!schedule)
        return HTTP_NOT_FOUND;
    call->exchange->answer = schedule_describe(schedule);
    return HTTP_OK;
}

enum http_status handle_find_schedule(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = find_schedule, .exchange = exchange};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status != HTTP_OK)
        return status;
    json_t *schedules = json_pack("[O]", exchange->answer);
    status = schedule_slots_add(&context->store, exchange, schedules, SLOTS_SHOWN_ALONE);
    json_decref(schedules);
    return status;
}

/* The argument is a schedule. If the scheduler takes that over, it is set to NULL. */
static enum http_status add_schedule(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct exchange *exchange = call->exchange;
    struct schedule *schedule = call->argument;
    if (!scheduler_add(context->scheduler, schedule, exchange->body, &exchange->error))
        return HTTP_CONFLICT;
    log_line("added the schedule %s: %s", schedule->name, timetable_text(schedule->timetable));
    field_set_text(exchange->parameters, "name", schedule->name);
    call->argument = NULL;
    return HTTP_OK;
}

/* The argument is where to put the count. */
static enum http_status count_regions(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct hub *hub = context->hub;
    GHashTable *regions = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer))
        g_hash_table_add(regions, peer->agent.identity.region);
    *(size_t *)call->argument = g_hash_table_size(regions);
    g_hash_table_unref(regions);
    return HTTP_OK;
}

/* For the regions that have an agent now, or for one if none has. */
static json_t *estimate_for_fleet(struct serve_context *context, struct exchange *exchange,
                                  const struct schedule *schedule)
{
    size_t regions = 0;
    struct loop_call call = {.function = count_regions, .exchange = exchange, .argument = &regions};
    loop_calls_run(context->loop_calls, &call);
    return schedule_estimate(schedule, regions > 0 ? regions : 1, &exchange->error);
}

enum http_status handle_add_schedule(struct serve_context *context, struct exchange *exchange)
{
    enum http_status copying = schedule_source_copy_files(context, exchange);
    if (copying != HTTP_OK)
        return copying;
    struct schedule *schedule = schedule_from_client(exchange->body, context->key_policy,
                                                     clock_wall_us(), &exchange->error);
    json_t *estimate = schedule ? estimate_for_fleet(context, exchange, schedule) : NULL;
    struct loop_call call = {.function = add_schedule,
                             .exchange = exchange,
                             .argument = schedule,
                             .awaits_commit = true};
    enum http_status status =
        estimate ? loop_calls_run(context->loop_calls, &call) : HTTP_BAD_REQUEST;
    schedule_free(call.argument);
    if (status == HTTP_OK)
        status = handle_find_schedule(context, exchange);
    json_object_set_new(exchange->answer, "estimate", estimate);
    return status == HTTP_OK ? HTTP_CREATED : status;
}

static enum http_status remove_schedule(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    const char *name = field_text(call->exchange->parameters, "name");
    enum http_status status = find_schedule(owner, call);
    if (status != HTTP_OK)
        return status;
    if (!scheduler_remove(context->scheduler, name, &call->exchange->error))
        return HTTP_CONFLICT;
    log_line("removed the schedule %s", name);
    return HTTP_OK;
}

enum http_status handle_remove_schedule(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {
        .function = remove_schedule, .exchange = exchange, .awaits_commit = true};
    return loop_calls_run(context->loop_calls, &call);
}

/* Changes the schedule on the loop, and answers with it once that is stored. */
static enum http_status change_schedule(struct serve_context *context, struct loop_call *call)
{
    call->awaits_commit = true;
    enum http_status status = loop_calls_run(context->loop_calls, call);
    return status == HTTP_OK ? handle_find_schedule(context, call->exchange) : status;
}

/* The argument is the pause's length in nanoseconds, or 0 for no end. */
static enum http_status pause_schedule(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    int64_t length_ns = *(const int64_t *)call->argument;
    int64_t until_us = length_ns ? clock_wall_us() + nearest_us(length_ns) : NO_SLOT;
    const struct schedule *schedule = find_named(context, call->exchange);
    if (!schedule)
        return HTTP_NOT_FOUND;
    if (!scheduler_pause(context->scheduler, schedule->name, until_us, &call->exchange->error))
        return HTTP_CONFLICT;
    log_line("%s: paused until %s", schedule->name,
             length_ns ? label_time((double)until_us / 1e6).text : "it is resumed");
    return HTTP_OK;
}

/* It insists on a unit, since a bare 30 would mean seconds. */
static bool read_pause_length(struct exchange *exchange, int64_t *length_ns)
{
    const char *text = field_text(exchange->parameters, "for");
    if (!field_is_set(exchange->parameters, "for"))
        return true;
    if (!quantity_duration(text, length_ns, &exchange->error))
        return FAIL(&exchange->error, "for: %s", exchange->error.text);
    return (*length_ns > 0 && strpbrk(text, "smhd")) ||
           FAIL(&exchange->error, "for: expected a time above 0 with a unit, such as 30m");
}

enum http_status handle_pause_schedule(struct serve_context *context, struct exchange *exchange)
{
    int64_t length_ns = 0;
    struct loop_call call = {
        .function = pause_schedule, .exchange = exchange, .argument = &length_ns};
    return read_pause_length(exchange, &length_ns) ? change_schedule(context, &call)
                                                   : HTTP_BAD_REQUEST;
}

static enum http_status resume_schedule(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    const struct schedule *schedule = find_named(context, call->exchange);
    if (!schedule)
        return HTTP_NOT_FOUND;
    scheduler_end_pause(context->scheduler, schedule->name);
    return HTTP_OK;
}

enum http_status handle_resume_schedule(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = resume_schedule, .exchange = exchange};
    return change_schedule(context, &call);
}

static enum http_status run_schedule(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    const struct schedule *schedule = find_named(context, call->exchange);
    if (!schedule)
        return HTTP_NOT_FOUND;
    if (!scheduler_run_now(context->scheduler, schedule->name, &call->exchange->error))
        return HTTP_CONFLICT;
    log_line("%s: a run was asked for by hand", schedule->name);
    return HTTP_OK;
}

enum http_status handle_run_schedule(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = run_schedule, .exchange = exchange};
    return change_schedule(context, &call);
}

/* The routes that add, list and remove schedules. */
#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/store/schedules.h"
#include "coordinator/store/store.h"

enum {
    SLOTS_IN_A_LIST = 24,
    SLOTS_OF_ONE = 200
};

static enum http_status add_slots(const struct serve_context *context, struct exchange *exchange,
                                  const json_t *schedules, int64_t most)
{
    if (!exchange_read_limit(exchange, &most))
        return HTTP_BAD_REQUEST;
    sqlite3 *database = store_open(context->store.store_path, STORE_TO_READ, &exchange->error);
    bool added = database != NULL;
    for (size_t i = 0; added && i < json_array_size(schedules); i++)
        added = schedules_describe(database, json_array_get(schedules, i), most, &exchange->error);
    sqlite3_close(database);
    return added ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

static enum http_status list(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    errand->exchange->answer =
        json_pack("{so}", "schedules", scheduler_describe(context->scheduler));
    return HTTP_OK;
}

enum http_status handle_list_schedules(struct serve_context *context, struct exchange *exchange)
{
    enum http_status reply = loop_calls_run(
        context->loop_calls, &(struct loop_call){.work = list, .exchange = exchange});
    if (reply != HTTP_OK)
        return reply;
    return add_slots(context, exchange, json_object_get(exchange->answer, "schedules"),
                     SLOTS_IN_A_LIST);
}

static enum http_status find(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    const char *name = field_text(errand->exchange->parameters, "name");
    const struct schedule *schedule = scheduler_find(context->scheduler, name);
    if (!schedule)
        return DECLINE(errand->exchange, HTTP_NOT_FOUND, "there is no schedule named '%s'", name);
    errand->exchange->answer = schedule_describe(schedule);
    return HTTP_OK;
}

enum http_status handle_find_schedule(struct serve_context *context, struct exchange *exchange)
{
    enum http_status reply = loop_calls_run(
        context->loop_calls, &(struct loop_call){.work = find, .exchange = exchange});
    if (reply != HTTP_OK)
        return reply;
    json_t *schedules = json_pack("[O]", exchange->answer);
    reply = add_slots(context, exchange, schedules, SLOTS_OF_ONE);
    json_decref(schedules);
    return reply;
}

static enum http_status add(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    struct exchange *exchange = errand->exchange;
    struct schedule *schedule = errand->cargo;
    if (!scheduler_add(context->scheduler, schedule, exchange->body, &exchange->error))
        return HTTP_CONFLICT;
    log_line("added the schedule %s: %s", schedule->name, timetable_text(schedule->timetable));
    field_set_text(exchange->parameters, "name", schedule->name);
    errand->cargo = NULL;
    return HTTP_OK;
}

static size_t count_regions(struct serve_context *context)
{
    struct exchange listing = {0};
    json_t *regions = json_object();
    size_t i = 0;
    const json_t *agent = NULL;
    handle_list_agents(context, &listing);
    json_array_foreach (json_object_get(listing.answer, "agents"), i, agent)
        field_set_flag(regions, field_text(agent, "region"), true);
    size_t count = json_object_size(regions);
    json_decref(regions);
    exchange_fini(&listing);
    return count ? count : 1;
}

enum http_status handle_add_schedule(struct serve_context *context, struct exchange *exchange)
{
    struct schedule *schedule = schedule_from_client(exchange->body, context->key_policy,
                                                     clock_wall_us(), &exchange->error);
    json_t *estimate =
        schedule ? schedule_estimate(schedule, count_regions(context), &exchange->error) : NULL;
    struct loop_call errand = {
        .work = add, .exchange = exchange, .cargo = schedule, .awaits_store = true};
    enum http_status reply =
        estimate ? loop_calls_run(context->loop_calls, &errand) : HTTP_BAD_REQUEST;
    schedule_free(errand.cargo);
    if (reply == HTTP_OK)
        reply = handle_find_schedule(context, exchange);
    json_object_set_new(exchange->answer, "estimate", estimate);
    return reply == HTTP_OK ? HTTP_CREATED : reply;
}

static enum http_status take_off(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    const char *name = field_text(errand->exchange->parameters, "name");
    enum http_status reply = find(owner, errand);
    if (reply != HTTP_OK)
        return reply;
    if (!scheduler_remove(context->scheduler, name, &errand->exchange->error))
        return HTTP_CONFLICT;
    log_line("removed the schedule %s", name);
    return HTTP_OK;
}

enum http_status handle_remove_schedule(struct serve_context *context, struct exchange *exchange)
{
    return loop_calls_run(
        context->loop_calls,
        &(struct loop_call){.work = take_off, .exchange = exchange, .awaits_store = true});
}

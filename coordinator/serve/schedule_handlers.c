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

static enum reply add_slots(const struct desk *desk, struct exchange *exchange,
                            const json_t *schedules, int64_t most)
{
    if (!archive_read_limit(exchange, &most))
        return REPLY_WRONG;
    sqlite3 *database = store_open(desk->archive.store_path, STORE_TO_READ, &exchange->error);
    bool added = database != NULL;
    for (size_t i = 0; added && i < json_array_size(schedules); i++)
        added = ledger_describe(database, json_array_get(schedules, i), most, &exchange->error);
    sqlite3_close(database);
    return added ? REPLY_OK : REPLY_FAILED;
}

static enum reply list(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    errand->exchange->answer = json_pack("{so}", "schedules", scheduler_describe(desk->scheduler));
    return REPLY_OK;
}

enum reply desk_list_schedules(struct desk *desk, struct exchange *exchange)
{
    enum reply reply =
        errands_run(desk->errands, &(struct errand){.work = list, .exchange = exchange});
    if (reply != REPLY_OK)
        return reply;
    return add_slots(desk, exchange, json_object_get(exchange->answer, "schedules"),
                     SLOTS_IN_A_LIST);
}

static enum reply find(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    const char *name = field_text(errand->exchange->parameters, "name");
    const struct schedule *schedule = scheduler_find(desk->scheduler, name);
    if (!schedule)
        return DECLINE(errand->exchange, REPLY_NOT_FOUND, "there is no schedule named '%s'", name);
    errand->exchange->answer = schedule_describe(schedule);
    return REPLY_OK;
}

enum reply desk_find_schedule(struct desk *desk, struct exchange *exchange)
{
    enum reply reply =
        errands_run(desk->errands, &(struct errand){.work = find, .exchange = exchange});
    if (reply != REPLY_OK)
        return reply;
    json_t *schedules = json_pack("[O]", exchange->answer);
    reply = add_slots(desk, exchange, schedules, SLOTS_OF_ONE);
    json_decref(schedules);
    return reply;
}

static enum reply add(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    struct exchange *exchange = errand->exchange;
    struct schedule *schedule = errand->cargo;
    if (!scheduler_add(desk->scheduler, schedule, exchange->body, &exchange->error))
        return REPLY_CONFLICT;
    log_line("added the schedule %s: %s", schedule->name, timetable_text(schedule->timetable));
    field_set_text(exchange->parameters, "name", schedule->name);
    errand->cargo = NULL;
    return REPLY_OK;
}

static size_t count_regions(struct desk *desk)
{
    struct exchange listing = {0};
    json_t *regions = json_object();
    size_t i = 0;
    const json_t *agent = NULL;
    desk_list_agents(desk, &listing);
    json_array_foreach (json_object_get(listing.answer, "agents"), i, agent)
        field_set_flag(regions, field_text(agent, "region"), true);
    size_t count = json_object_size(regions);
    json_decref(regions);
    exchange_fini(&listing);
    return count ? count : 1;
}

enum reply desk_add_schedule(struct desk *desk, struct exchange *exchange)
{
    struct schedule *schedule =
        schedule_from_client(exchange->body, desk->keyring, clock_wall_us(), &exchange->error);
    json_t *estimate =
        schedule ? schedule_estimate(schedule, count_regions(desk), &exchange->error) : NULL;
    struct errand errand = {
        .work = add, .exchange = exchange, .cargo = schedule, .awaits_store = true};
    enum reply reply = estimate ? errands_run(desk->errands, &errand) : REPLY_WRONG;
    schedule_free(errand.cargo);
    if (reply == REPLY_OK)
        reply = desk_find_schedule(desk, exchange);
    json_object_set_new(exchange->answer, "estimate", estimate);
    return reply == REPLY_OK ? REPLY_CREATED : reply;
}

static enum reply take_off(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    const char *name = field_text(errand->exchange->parameters, "name");
    enum reply reply = find(owner, errand);
    if (reply != REPLY_OK)
        return reply;
    if (!scheduler_remove(desk->scheduler, name, &errand->exchange->error))
        return REPLY_CONFLICT;
    log_line("removed the schedule %s", name);
    return REPLY_OK;
}

enum reply desk_remove_schedule(struct desk *desk, struct exchange *exchange)
{
    return errands_run(
        desk->errands,
        &(struct errand){.work = take_off, .exchange = exchange, .awaits_store = true});
}

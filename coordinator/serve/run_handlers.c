/* The routes that start, follow and stop runs. */
#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/store/runs.h"

static enum reply fill_in_progress(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    size_t i = 0;
    json_t *run = NULL;
    json_array_foreach ((json_t *)errand->cargo, i, run) {
        const struct campaign *campaign = dispatcher_find(desk->dispatcher, field_text(run, "key"));
        if (campaign && runs_is_live(run))
            json_object_set_new(run, "progress", campaign_describe(campaign));
    }
    return REPLY_OK;
}

static enum reply add_progress(struct desk *desk, struct exchange *exchange, json_t *runs)
{
    return errands_run(
        desk->errands,
        &(struct errand){.work = fill_in_progress, .exchange = exchange, .cargo = runs});
}

enum reply desk_list_runs(struct desk *desk, struct exchange *exchange)
{
    enum reply reply = archive_list_runs(&desk->archive, exchange);
    return reply == REPLY_OK
               ? add_progress(desk, exchange, json_object_get(exchange->answer, "runs"))
               : reply;
}

enum reply desk_find_run(struct desk *desk, struct exchange *exchange)
{
    enum reply reply = archive_find_run(&desk->archive, exchange);
    if (reply != REPLY_OK)
        return reply;
    json_t *runs = json_pack("[O]", exchange->answer);
    reply = add_progress(desk, exchange, runs);
    json_decref(runs);
    return reply;
}

static enum reply submit(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    struct brief *brief = errand->cargo;
    if (dispatcher_count(desk->dispatcher) >= MAX_CAMPAIGNS)
        return DECLINE(errand->exchange, REPLY_UNAVAILABLE,
                       "serve has its limit of %d runs going or waiting", MAX_CAMPAIGNS);
    field_set_text(errand->exchange->parameters, "run", brief->key);
    dispatcher_submit(desk->dispatcher, brief, &LOGGED_CAMPAIGN, NULL);
    errand->cargo = NULL;
    return REPLY_OK;
}

enum reply desk_start_run(struct desk *desk, struct exchange *exchange)
{
    struct submission *submission =
        submission_from_json(exchange->body, desk->keyring, &exchange->error);
    struct brief *brief = submission ? brief_compile(submission, &exchange->error) : NULL;
    if (!brief)
        return REPLY_WRONG;
    brief->is_served = true;
    struct errand errand = {
        .work = submit, .exchange = exchange, .cargo = brief, .awaits_store = true};
    enum reply reply = errands_run(desk->errands, &errand);
    brief_free(errand.cargo);
    if (reply == REPLY_OK)
        reply = desk_find_run(desk, exchange);
    return reply == REPLY_OK ? REPLY_CREATED : reply;
}

/* To stop a step is to stop its series. */
static enum reply stop(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    const json_t *run = errand->exchange->answer;
    struct campaign *campaign = dispatcher_find(desk->dispatcher, field_text(run, "key"));
    long long number = field_integer(run, "id");
    if (!campaign)
        campaign = dispatcher_find(desk->dispatcher, field_text(run, "parent"));
    if (!runs_is_live(run))
        return DECLINE(errand->exchange, REPLY_CONFLICT, "run %lld has already ended", number);
    if (!campaign)
        return DECLINE(errand->exchange, REPLY_CONFLICT, "run %lld is not one of this serve's",
                       number);
    log_line("%s: stopping run %lld, as a client asked", campaign->name, number);
    campaign_stop(campaign, STOPPED_BY_HAND);
    return REPLY_OK;
}

enum reply desk_stop_run(struct desk *desk, struct exchange *exchange)
{
    enum reply reply = archive_find_run(&desk->archive, exchange);
    if (reply != REPLY_OK)
        return reply;
    return errands_run(desk->errands,
                       &(struct errand){.work = stop, .exchange = exchange, .awaits_store = true});
}

#include "coordinator/schedule/schedule.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/spend_estimate.h"
#include "coordinator/run/partition.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/prices.h"

enum {
    NEXT_TIMES_SHOWN = 5
};

static const char *const STATE_NAMES[] = {
    [SCHEDULE_ACTIVE] = "active", [SCHEDULE_PAUSED] = "paused", [SCHEDULE_ENDED] = "ended",
    [SCHEDULE_SPENT] = "spent",   [SCHEDULE_BROKEN] = "broken",
};

static struct schedule *schedule_new(int64_t added_at_us)
{
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    schedule->progress.added_at_us = added_at_us;
    schedule->progress.reached_us = added_at_us;
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    spec_fini(&schedule->spec);
    timetable_free(schedule->timetable);
    free(schedule);
}

static struct schedule *keep_if_valid(bool valid, struct schedule *schedule)
{
    if (valid)
        return schedule;
    schedule_free(schedule);
    return NULL;
}

static bool compile(struct schedule *schedule, struct submission *submission, struct error *error)
{
    struct section root = section_root(&submission->document, error);
    schedule->may_replace = submission->replaces;
    schedule->timetable =
        timetable_new(&submission->document, schedule->progress.added_at_us, error);
    if (!schedule->timetable || !submission_compile(submission, NULL, &schedule->spec, error))
        return false;
    if (submission->sweep || submission->finds_capacity)
        return FAIL(error, "a schedule makes single runs, not sweeps or capacity searches");
    if (submission->agents > 0 || submission->wait_ns != DEFAULT_WAIT_NS)
        return FAIL(error,
                    "a schedule takes the agents that are there, and waits until its `deadline`");
    const char *lack = prices_lack_for_a_sum(schedule->spec.plan);
    if (timetable_rules(schedule->timetable)->cost_budget > 0 && lack)
        return REFUSE_KEY(&root, KEY_SCHEDULE, "a budget for the cost needs %s", lack);
    if (!key_is_set(&root, KEY_NAME) && timetable_slots_per_day(schedule->timetable) > 0)
        return REFUSE_KEY(&root, KEY_SCHEDULE,
                          "it needs a `name` (--name), by which its runs are found");
    return true;
}

/* A client's one-off run has its time in its name, so that one spec can be scheduled for several
 * times. */
static bool choose_name(struct schedule *schedule, struct error *error)
{
    const char *name = field_text(schedule->spec.plan, "name");
    time_t slot_s = timetable_next(schedule->timetable, 0) / SECOND_US;
    char stamp[24] = "";
    struct tm parts;
    if (timetable_slots_per_day(schedule->timetable) == 0 && !schedule->is_from_file &&
        gmtime_r(&slot_s, &parts))
        strftime(stamp, sizeof stamp, "@%Y%m%dT%H%M%SZ", &parts);
    return snprintf(schedule->name, NAME_BYTES, "%s%s", name, stamp) < NAME_BYTES ||
           FAIL(error, "the name of a run at a set time is at most 46 bytes long");
}

static bool check_has_future_slot(const struct schedule *schedule, int64_t now_us,
                                  struct error *error)
{
    if (schedule_next_slot(schedule) != NO_SLOT)
        return true;
    struct local_time now = zone_describe(timetable_zone(schedule->timetable), now_us / SECOND_US);
    return FAIL(error, "it would never run: %s, and it is now %s",
                timetable_text(schedule->timetable), now.text);
}

struct schedule *schedule_compile(struct submission *submission, int64_t now_us,
                                  struct error *error)
{
    struct schedule *schedule = schedule_new(now_us);
    bool valid = compile(schedule, submission, error) && choose_name(schedule, error) &&
                 check_has_future_slot(schedule, now_us, error);
    return keep_if_valid(valid, schedule);
}

struct schedule *schedule_from_client(json_t *fields, const struct key_policy *key_policy,
                                      int64_t now_us, struct error *error)
{
    struct submission *submission = submission_from_json(fields, key_policy, error);
    struct schedule *schedule = submission && submission_check_no_secrets(submission, error)
                                    ? schedule_compile(submission, now_us, error)
                                    : NULL;
    submission_free(submission);
    return schedule;
}

static struct schedule_progress progress_from_store(const struct stored_schedule *stored)
{
    const struct schedule_row *row = &stored->row;
    return (struct schedule_progress){
        .added_at_us = row->added_at_us,
        .reached_us = greatest(row->added_at_us, stored->last_slot_us),
        .spent = {.tokens = row->spent_tokens, .cost = row->spent_cost},
        .per_run = {.tokens = row->tokens_per_run, .cost = row->cost_per_run},
        .is_spent = row->is_spent,
        .misses_slo = row->misses_slo,
        .pause = {.since_us = row->paused_at_us, .until_us = row->paused_until_us},
    };
}

struct schedule_row schedule_to_row(const struct schedule *schedule)
{
    const struct schedule_progress *progress = &schedule->progress;
    return (struct schedule_row){
        .name = schedule->name,
        .is_from_file = schedule->is_from_file,
        .added_at_us = progress->added_at_us,
        .spent_tokens = progress->spent.tokens,
        .spent_cost = progress->spent.cost,
        .tokens_per_run = progress->per_run.tokens,
        .cost_per_run = progress->per_run.cost,
        .is_spent = progress->is_spent,
        .misses_slo = progress->misses_slo,
        .paused_at_us = progress->pause.since_us,
        .paused_until_us = progress->pause.until_us,
    };
}

struct schedule *schedule_from_store(const struct stored_schedule *stored,
                                     const struct key_policy *key_policy)
{
    struct schedule *schedule = schedule_new(0);
    struct error error;
    text_clean(schedule->name, sizeof schedule->name, stored->row.name);
    schedule->progress = progress_from_store(stored);
    struct submission *submission = submission_from_json(stored->source, key_policy, &error);
    if (!submission || !compile(schedule, submission, &error))
        reason_set(&schedule->problem, "%s", error.text);
    submission_free(submission);
    return schedule;
}

static bool have_same_slots(const json_t *source, const json_t *other)
{
    static const enum spec_key keys[] = {KEY_SCHEDULE_CRON, KEY_SCHEDULE_EVERY,
                                         KEY_SCHEDULE_TIMEZONE};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const json_t *value =
            json_object_get(json_object_get(source, "schedule"), key_name(keys[i]));
        const json_t *other_value =
            json_object_get(json_object_get(other, "schedule"), key_name(keys[i]));
        if (value != other_value && !json_equal(value, other_value))
            return false;
    }
    return true;
}

/* For a file's schedule, whose progress is new. If its `schedule` section has changed, it counts as
 * added now, but keeps what it has spent. */
static void restore_progress(struct schedule_progress *progress,
                             const struct stored_schedule *stored, const json_t *source)
{
    int64_t now_us = progress->added_at_us;
    if (!stored || !stored->row.is_from_file)
        return;
    *progress = progress_from_store(stored);
    if (json_equal(json_object_get(stored->source, "schedule"),
                   json_object_get(source, "schedule")))
        return;
    progress->added_at_us = now_us;
    if (progress->is_spent || !have_same_slots(stored->source, source))
        progress->reached_us = greatest(progress->reached_us, now_us);
    progress->is_spent = false;
}

static bool are_equal_but_for_labels(json_t *plan, json_t *other)
{
    json_t *bare = json_copy(plan);
    json_t *other_bare = json_copy(other);
    json_object_del(bare, "labels");
    json_object_del(other_bare, "labels");
    bool are_equal = json_equal(bare, other_bare);
    json_decref(bare);
    json_decref(other_bare);
    return are_equal;
}

/* Money in another currency cannot be added to, so the count starts again. A price that only gains
 * or loses the name of its currency is taken to be in the same one. */
static void restart_cost_if_currency_changed(struct schedule *schedule, const char *old_currency,
                                             int64_t now_us)
{
    struct schedule_progress *progress = &schedule->progress;
    const char *currency = prices_currency(schedule->spec.plan);
    if (!currency[0] || !old_currency[0] || currencies_match(currency, old_currency))
        return;
    progress->spent.cost = 0;
    progress->per_run.cost = 0;
    if (progress->is_spent)
        progress->reached_us = greatest(progress->reached_us, now_us);
    progress->is_spent = false;
}

static void inherit_progress(struct schedule *schedule, const struct schedule *old,
                             bool has_same_plan)
{
    struct schedule_progress *progress = &schedule->progress;
    /* A file that was read again, and whose `schedule` section is as it was. */
    if (schedule->is_from_file && progress->added_at_us == old->progress.added_at_us) {
        *progress = old->progress;
        return;
    }
    int64_t pending_us = schedule_next_slot(old);
    bool has_same_slot = pending_us <= progress->reached_us &&
                         timetable_next(schedule->timetable, pending_us - 1) == pending_us;
    progress->reached_us =
        has_same_slot ? pending_us - 1 : greatest(progress->reached_us, old->progress.reached_us);
    progress->spent = old->progress.spent;
    progress->misses_slo = old->progress.misses_slo;
    progress->pause = old->progress.pause;
    if (has_same_plan)
        progress->per_run = old->progress.per_run;
}

void schedule_inherit(struct schedule *schedule, const struct schedule *old, int64_t now_us)
{
    bool has_same_plan = are_equal_but_for_labels(schedule->spec.plan, old->spec.plan);
    schedule->changed_at_us = has_same_plan ? old->changed_at_us : now_us;
    inherit_progress(schedule, old, has_same_plan);
    restart_cost_if_currency_changed(schedule, prices_currency(old->spec.plan), now_us);
}

bool schedule_is_one_off(const struct schedule *schedule)
{
    return schedule->timetable && timetable_slots_per_day(schedule->timetable) == 0;
}

struct schedule *schedule_from_file(const char *path, const struct key_policy *key_policy,
                                    const GPtrArray *stored, json_t **source, struct error *error)
{
    struct schedule *schedule = schedule_new(clock_wall_us());
    struct submission *submission = submission_new();
    struct section root = section_root(&submission->document, error);
    const char *name = "";
    schedule->is_from_file = true;
    submission_use_key_policy(submission, key_policy, true);
    bool valid = document_read_path(&submission->document, path, error) &&
                 key_read_text(&root, KEY_NAME, &name);
    *source = json_pack("{sO*}", "schedule", json_object_get(root.value, key_name(KEY_SCHEDULE)));
    const struct stored_schedule *previous = schedules_find(stored, name);
    restore_progress(&schedule->progress, previous, *source);
    valid = valid && compile(schedule, submission, error) && choose_name(schedule, error);
    field_set_text_or_null(*source, "currency", prices_currency(schedule->spec.plan));
    if (previous)
        restart_cost_if_currency_changed(schedule, field_text(previous->source, "currency"),
                                         clock_wall_us());
    submission_free(submission);
    return keep_if_valid(valid, schedule);
}

static bool lacks_budget(double budget, double spent, double per_run)
{
    return budget > 0 && (spent >= budget || budget - spent < per_run);
}

bool schedule_lacks_budget(const struct schedule *schedule)
{
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    const struct schedule_progress *progress = &schedule->progress;
    return lacks_budget(rules->token_budget, progress->spent.tokens, progress->per_run.tokens) ||
           lacks_budget(rules->cost_budget, progress->spent.cost, progress->per_run.cost);
}

static bool budget_sets_limit(double own_limit, double budget, double spent)
{
    return budget > 0 && (own_limit == 0 || own_limit >= budget - spent);
}

/* A limit left no room even for the preflight. If the budget set that limit, a run is now known to
 * take more than is left. */
static void raise_above_remainder(double *per_run, double own_limit, double budget, double spent)
{
    if (budget_sets_limit(own_limit, budget, spent))
        *per_run = nextafter(fmax(0, budget - spent), INFINITY);
}

void schedule_count_spending(struct schedule *schedule, const struct assessment *run)
{
    struct schedule_progress *progress = &schedule->progress;
    progress->spent.tokens += run->spent.tokens;
    progress->spent.cost += run->spent.cost;
    if (run->went_to_its_end || run->spent.tokens > progress->per_run.tokens)
        progress->per_run = run->spent;
    if (!schedule->timetable)
        return;

    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    const struct limits *own_limits = &schedule->spec.limits;
    if (run->preflight_limit == LIMIT_TOKENS)
        raise_above_remainder(&progress->per_run.tokens, own_limits->tokens, rules->token_budget,
                              progress->spent.tokens);
    if (run->preflight_limit == LIMIT_COST)
        raise_above_remainder(&progress->per_run.cost, own_limits->cost, rules->cost_budget,
                              progress->spent.cost);
}

static void lower_limit(double *limit, double budget, double spent)
{
    if (budget_sets_limit(*limit, budget, spent))
        *limit = budget - spent;
}

void schedule_apply_budget(const struct schedule *schedule, struct limits *limits)
{
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    lower_limit(&limits->tokens, rules->token_budget, schedule->progress.spent.tokens);
    lower_limit(&limits->cost, rules->cost_budget, schedule->progress.spent.cost);
}

int64_t schedule_next_slot(const struct schedule *schedule)
{
    if (!schedule->timetable || schedule->progress.is_spent)
        return NO_SLOT;
    return timetable_next(schedule->timetable, schedule->progress.reached_us);
}

int64_t schedule_start_of(const struct schedule *schedule, int64_t slot_us)
{
    if (slot_us == NO_SLOT)
        return NO_SLOT;
    return timetable_start_of(schedule->timetable, schedule->name, slot_us);
}

enum schedule_state schedule_state_of(const struct schedule *schedule)
{
    const struct schedule_progress *progress = &schedule->progress;
    bool has_ended =
        schedule->timetable && timetable_next(schedule->timetable, progress->reached_us) == NO_SLOT;
    if (progress->pause.since_us != 0 && !has_ended)
        return SCHEDULE_PAUSED;
    if (reason_is_set(&schedule->problem))
        return SCHEDULE_BROKEN;
    if (progress->is_spent || schedule_lacks_budget(schedule))
        return SCHEDULE_SPENT;
    return has_ended ? SCHEDULE_ENDED : SCHEDULE_ACTIVE;
}

bool schedule_is_missing_slo(const struct schedule *schedule)
{
    return schedule->progress.misses_slo && schedule_state_of(schedule) == SCHEDULE_ACTIVE &&
           json_array_size(json_object_get(schedule->spec.plan, "slo")) > 0;
}

/* The first that is to have a run, or NO_SLOT. */
static int64_t next_slot_to_run(const struct schedule *schedule)
{
    const struct schedule_progress *progress = &schedule->progress;
    if (reason_is_set(&schedule->problem) || progress->is_spent ||
        schedule_lacks_budget(schedule) || progress->pause.until_us == NO_SLOT)
        return NO_SLOT;
    return timetable_next(schedule->timetable,
                          greatest(progress->reached_us, progress->pause.until_us - 1));
}

static void describe_pause(json_t *fields, const struct schedule *schedule)
{
    struct pause pause = schedule->progress.pause;
    bool is_paused = schedule_state_of(schedule) == SCHEDULE_PAUSED;
    bool has_end = is_paused && pause.until_us != NO_SLOT;
    field_set_number(fields, "paused_at", is_paused ? (double)pause.since_us / 1e6 : NAN);
    field_set_number(fields, "paused_until", has_end ? (double)pause.until_us / 1e6 : NAN);
}

static void describe_next_starts(json_t *fields, const struct schedule *schedule)
{
    const struct timetable *timetable = schedule->timetable;
    int64_t slot_us = next_slot_to_run(schedule);
    json_t *next = json_array();
    json_object_set_new(fields, "next_at", json_null());
    while (slot_us != NO_SLOT && json_array_size(next) < NEXT_TIMES_SHOWN) {
        int64_t start_us = schedule_start_of(schedule, slot_us);
        struct local_time start = zone_describe(timetable_zone(timetable), start_us / SECOND_US);
        if (json_array_size(next) == 0)
            field_set_number(fields, "next_at", (double)start_us / 1e6);
        json_array_append_new(next, json_string(start.text));
        slot_us = timetable_next(timetable, slot_us);
    }
    json_object_set_new(fields, "next", next);
}

static void describe_budget(json_t *budget, const struct timetable *timetable)
{
    struct schedule_rules rules = {0};
    if (timetable)
        rules = *timetable_rules(timetable);
    field_set_number(budget, "tokens", rules.token_budget > 0 ? rules.token_budget : NAN);
    field_set_number(budget, "cost", rules.cost_budget > 0 ? rules.cost_budget : NAN);
}

/* Of its budget, spending and estimate; empty if there is none. */
static const char *currency_of(const struct schedule *schedule)
{
    return prices_lack_for_a_sum(schedule->spec.plan) ? "" : prices_currency(schedule->spec.plan);
}

static void describe_spending(json_t *fields, const struct schedule *schedule)
{
    struct spending spent = schedule->progress.spent;
    field_set_number(fields, "tokens", spent.tokens);
    field_set_number(fields, "cost", prices_lack_for_a_sum(schedule->spec.plan) ? NAN : spent.cost);
}

json_t *schedule_describe(const struct schedule *schedule)
{
    const struct timetable *timetable = schedule->timetable;
    json_t *fields = json_object();
    field_set_text(fields, "name", schedule->name);
    field_set_text(fields, "source", schedule->is_from_file ? "file" : "api");
    field_set_text(fields, "state", STATE_NAMES[schedule_state_of(schedule)]);
    field_set_text(fields, "when", timetable ? timetable_text(timetable) : "");
    field_set_text(fields, "timezone", timetable ? zone_name(timetable_zone(timetable)) : "UTC");
    describe_next_starts(fields, schedule);
    describe_pause(fields, schedule);
    describe_budget(field_object(fields, "budget"), timetable);
    describe_spending(field_object(fields, "spent"), schedule);
    field_set_text_or_null(fields, "currency", currency_of(schedule));
    field_set_flag(fields, "misses_slo", schedule_is_missing_slo(schedule));
    field_set_text_or_null(fields, "problem", schedule->problem.text);
    return fields;
}

static json_t *describe_estimate(const struct schedule *schedule, struct plan_estimate estimate)
{
    json_t *fields = json_object();
    field_set_integer(fields, "regions", estimate.regions);
    field_set_integer(fields, "requests", estimate.requests);
    field_set_integer(fields, "tokens", estimate.tokens);
    field_set_number(fields, "cost", estimate.cost);
    field_set_text_or_null(fields, "currency", currency_of(schedule));
    field_set_flag(fields, "is_open_ended", estimate.is_open_ended);
    field_set_number(fields, "runs_per_day", timetable_slots_per_day(schedule->timetable));
    return fields;
}

json_t *schedule_estimate(const struct schedule *schedule, size_t regions, struct error *error)
{
    struct candidate candidates[MAX_REGIONS];
    struct plan plan;
    json_t *estimate = partition_preview(&schedule->spec, regions, candidates, &plan, error)
                           ? describe_estimate(schedule, estimate_plan(&plan))
                           : NULL;
    plan_fini(&plan);
    return estimate;
}

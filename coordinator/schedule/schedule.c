#include "coordinator/schedule/schedule.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/estimate.h"
#include "coordinator/run/partition.h"
#include "coordinator/spec/section.h"

enum {
    NEXT_TIMES_SHOWN = 5
};

static struct schedule *schedule_new(int64_t added_at_us)
{
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    schedule->standing = (struct standing){.added_at_us = added_at_us, .reached_us = added_at_us};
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

static struct schedule *kept_if(bool valid, struct schedule *schedule)
{
    if (valid)
        return schedule;
    schedule_free(schedule);
    return NULL;
}

static bool compile(struct schedule *schedule, struct submission *submission, struct error *error)
{
    struct section root = section_root(&submission->document, error);
    schedule->replaces = submission->replaces;
    schedule->timetable =
        timetable_new(&submission->document, schedule->standing.added_at_us, error);
    if (!schedule->timetable || !submission_compile(submission, NULL, &schedule->spec, error))
        return false;
    if (submission->sweep || submission->finds_capacity)
        return FAIL(error, "a schedule makes single runs, not sweeps or capacity searches");
    if (submission->agents > 0 || submission->wait_ns != DEFAULT_WAIT_NS)
        return FAIL(error,
                    "a schedule takes the agents that are there, and waits until its `deadline`");
    if (timetable_rules(schedule->timetable)->cost_budget > 0 && !spec_has_prices(&schedule->spec))
        return REFUSE(&root, "schedule", "a budget for the cost needs a `price` on every target");
    if (!section_has(&root, "name") && timetable_slots_per_day(schedule->timetable) > 0)
        return REFUSE(&root, "schedule",
                      "it needs a `name` or --name, by which its runs are found");
    return true;
}

/* A single run is named after its time too, so that one spec can be booked for several. */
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

static bool check_slot_to_come(const struct schedule *schedule, int64_t now_us, struct error *error)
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
                 check_slot_to_come(schedule, now_us, error);
    return kept_if(valid, schedule);
}

static bool check_no_secrets(const struct submission *submission, struct error *error)
{
    const char *place = submission_find_secret(submission);
    if (!place)
        return true;
    return FAIL(error,
                "a schedule is stored, and a name or a long value in `%s` looks like a key. "
                "If it is one, write ${VAR} there, and give serve that variable with --allow-key. "
                "If not, give the spec to `ttfleet serve` as a file",
                place);
}

struct schedule *schedule_from_client(json_t *fields, const struct key_policy *key_policy,
                                      int64_t now_us, struct error *error)
{
    struct submission *submission = submission_from_json(fields, key_policy, error);
    struct schedule *schedule = submission && check_no_secrets(submission, error)
                                    ? schedule_compile(submission, now_us, error)
                                    : NULL;
    submission_free(submission);
    return schedule;
}

static struct standing standing_of(const json_t *row)
{
    return (struct standing){
        .added_at_us = field_integer(row, "added_at_us"),
        .reached_us =
            greatest(field_integer(row, "added_at_us"), field_integer(row, "last_slot_us")),
        .spent = {field_number(row, "spent_tokens"), field_number(row, "spent_cost")},
        .last_spent = {field_number(row, "last_tokens"), field_number(row, "last_cost")},
        .is_spent = field_integer(row, "is_spent"),
        .misses_slo = field_integer(row, "misses_slo"),
    };
}

struct schedule *schedule_from_store(const json_t *row, const struct key_policy *key_policy)
{
    struct schedule *schedule = schedule_new(0);
    struct error problem;
    text_clean(schedule->name, sizeof schedule->name, field_text(row, "name"));
    schedule->standing = standing_of(row);
    struct submission *submission =
        submission_from_json(json_object_get(row, "source"), key_policy, &problem);
    if (!submission || !compile(schedule, submission, &problem))
        schedule->problem = problem;
    submission_free(submission);
    return schedule;
}

static bool have_same_slots(const json_t *source, const json_t *other)
{
    static const char *const keys[] = {"cron", "every", "timezone"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const json_t *value = json_object_get(json_object_get(source, "schedule"), keys[i]);
        const json_t *other_value = json_object_get(json_object_get(other, "schedule"), keys[i]);
        if (value != other_value && !json_equal(value, other_value))
            return false;
    }
    return true;
}

/* With its `schedule` section changed, it counts as added now, but keeps what it has spent. */
static void take_up_standing(struct standing *standing, const json_t *row, const json_t *source)
{
    int64_t now_us = standing->added_at_us;
    if (!field_integer(row, "is_from_file"))
        return;
    *standing = standing_of(row);
    if (json_equal(json_object_get(row, "source"), source))
        return;
    standing->added_at_us = now_us;
    if (standing->is_spent || !have_same_slots(json_object_get(row, "source"), source))
        standing->reached_us = greatest(standing->reached_us, now_us);
    standing->is_spent = false;
}

void schedule_succeed(struct schedule *schedule, const struct schedule *old)
{
    struct standing *standing = &schedule->standing;
    int64_t pending_us = schedule_next_slot(old);
    bool has_that_slot = pending_us <= standing->reached_us &&
                         timetable_next(schedule->timetable, pending_us - 1) == pending_us;
    standing->reached_us =
        has_that_slot ? pending_us - 1 : greatest(standing->reached_us, old->standing.reached_us);
    standing->spent = old->standing.spent;
    standing->misses_slo = old->standing.misses_slo;
    if (json_equal(schedule->spec.plan, old->spec.plan))
        standing->last_spent = old->standing.last_spent;
}

struct schedule *schedule_from_file(const char *path, const struct key_policy *key_policy,
                                    const json_t *rows, json_t **source, struct error *error)
{
    struct schedule *schedule = schedule_new(clock_wall_us());
    struct submission *submission = submission_new();
    struct section root = section_root(&submission->document, error);
    const char *name = "run";
    schedule->is_from_file = true;
    submission_use_key_policy(submission, key_policy, true);
    bool valid = document_read_path(&submission->document, path, error) &&
                 section_text(&root, "name", &name);
    *source = json_pack("{sO*}", "schedule", json_object_get(root.value, "schedule"));
    take_up_standing(&schedule->standing, fields_find(rows, "name", name), *source);
    valid = valid && compile(schedule, submission, error) && choose_name(schedule, error);
    submission_free(submission);
    return kept_if(valid, schedule);
}

static bool is_short(double budget, double spent, double last_spent)
{
    return budget > 0 && (spent >= budget || budget - spent < last_spent);
}

bool schedule_lacks_budget(const struct schedule *schedule)
{
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    const struct standing *standing = &schedule->standing;
    return is_short(rules->token_budget, standing->spent.tokens, standing->last_spent.tokens) ||
           is_short(rules->cost_budget, standing->spent.cost, standing->last_spent.cost);
}

static bool budget_sets_limit(double own_limit, double budget, double spent)
{
    return budget > 0 && (own_limit == 0 || own_limit >= budget - spent);
}

/* A run is now known to take just more than is left, unless its own limit was the tighter. */
static void note_shortfall(double *last_spent, double own_limit, double budget, double spent)
{
    if (budget_sets_limit(own_limit, budget, spent))
        *last_spent = nextafter(fmax(0, budget - spent), INFINITY);
}

void schedule_note_shortfall(struct schedule *schedule, const struct assessment *run)
{
    if (!schedule->timetable)
        return;
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    const struct limits *own = &schedule->spec.limits;
    struct standing *standing = &schedule->standing;
    if (run->preflight_limit == LIMIT_TOKENS)
        note_shortfall(&standing->last_spent.tokens, own->tokens, rules->token_budget,
                       standing->spent.tokens);
    if (run->preflight_limit == LIMIT_COST)
        note_shortfall(&standing->last_spent.cost, own->cost, rules->cost_budget,
                       standing->spent.cost);
}

static void lower(double *limit, double budget, double spent)
{
    if (budget_sets_limit(*limit, budget, spent))
        *limit = budget - spent;
}

void schedule_apply_budget(const struct schedule *schedule, struct limits *limits)
{
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    lower(&limits->tokens, rules->token_budget, schedule->standing.spent.tokens);
    lower(&limits->cost, rules->cost_budget, schedule->standing.spent.cost);
}

int64_t schedule_next_slot(const struct schedule *schedule)
{
    if (!schedule->timetable || schedule->standing.is_spent)
        return NO_SLOT;
    return timetable_next(schedule->timetable, schedule->standing.reached_us);
}

static const char *state_of(const struct schedule *schedule)
{
    if (schedule->problem.text[0])
        return "broken";
    if (schedule->standing.is_spent || schedule_lacks_budget(schedule))
        return "spent";
    return schedule_next_slot(schedule) == NO_SLOT ? "ended" : "active";
}

static bool is_active(const struct schedule *schedule)
{
    return text_equals(state_of(schedule), "active");
}

static bool is_missing_slo(const struct schedule *schedule)
{
    return schedule->standing.misses_slo && is_active(schedule) &&
           json_array_size(json_object_get(schedule->spec.plan, "slo")) > 0;
}

static void describe_starts(json_t *fields, const struct schedule *schedule)
{
    const struct timetable *timetable = schedule->timetable;
    int64_t slot_us = is_active(schedule) ? schedule_next_slot(schedule) : NO_SLOT;
    json_t *next = json_array();
    json_object_set_new(fields, "next_at", json_null());
    while (slot_us != NO_SLOT && json_array_size(next) < NEXT_TIMES_SHOWN) {
        int64_t start_us = timetable_start_of(timetable, schedule->name, slot_us);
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

json_t *schedule_describe(const struct schedule *schedule)
{
    const struct timetable *timetable = schedule->timetable;
    struct spending spent = schedule->standing.spent;
    json_t *fields = json_object();
    field_set_text(fields, "name", schedule->name);
    field_set_text(fields, "source", schedule->is_from_file ? "file" : "api");
    field_set_text(fields, "state", state_of(schedule));
    field_set_text(fields, "when", timetable ? timetable_text(timetable) : "");
    field_set_text(fields, "timezone", timetable ? zone_name(timetable_zone(timetable)) : "UTC");
    describe_starts(fields, schedule);
    describe_budget(field_object(fields, "budget"), timetable);
    json_object_set_new(fields, "spent",
                        json_pack("{sf sf}", "tokens", spent.tokens, "cost", spent.cost));
    field_set_flag(fields, "misses_slo", is_missing_slo(schedule));
    field_set_text_or_null(fields, "problem", schedule->problem.text);
    return fields;
}

json_t *schedule_estimate(const struct schedule *schedule, size_t regions, struct error *error)
{
    struct candidate candidates[MAX_REGIONS];
    struct plan plan;
    json_t *estimate = partition_suppose(&schedule->spec, regions, candidates, &plan, error)
                           ? estimate_describe(&plan)
                           : NULL;
    field_set_number(estimate, "runs_per_day", timetable_slots_per_day(schedule->timetable));
    plan_fini(&plan);
    return estimate;
}

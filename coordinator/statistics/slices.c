#include "coordinator/statistics/slices.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "coordinator/statistics/slo_tally.h"

enum dimension {
    BY_REGION,
    BY_STAGE,
    BY_PART,
    BY_TURN,
    BY_LENGTH,
    BY_CACHE,
    DIMENSION_COUNT,
};

static const char *const DIMENSION_KEYS[] = {"regions", "stages",  "parts",
                                             "turns",   "lengths", "cache"};

struct slice {
    char name[NAME_BYTES];
    struct group group;
    struct slo_tally *tallies; /* one for each rule, in a region */
};

struct slice_list {
    struct slice *items;
    size_t count;
    size_t capacity;
    json_t *positions; /* name -> index */
};

struct slices {
    const struct plan *plan;
    const struct target *target;
    const struct slo_rule *rules;
    size_t rule_count;
    bool timed;
    bool has_turns;
    bool has_goodput;
    struct group all;
    struct slice_list lists[DIMENSION_COUNT];
};

static struct slice *slice_named(struct slices *slices, enum dimension dimension, const char *name)
{
    struct slice_list *list = &slices->lists[dimension];
    const json_t *position = json_object_get(list->positions, name);
    if (position)
        return &list->items[json_integer_value(position)];
    field_set_integer(list->positions, name, (int64_t)list->count);
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    struct slice *slice = &list->items[list->count++];
    *slice = (struct slice){.group = {.is_analysed = dimension == BY_REGION},
                            .tallies = memory_new(slices->rule_count, sizeof(struct slo_tally))};
    text_clean(slice->name, sizeof slice->name, name);
    return slice;
}

static struct slice *slice_numbered(struct slices *slices, enum dimension dimension, int64_t number)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%lld", (long long)number);
    return slice_named(slices, dimension, name);
}

/* Each class holds lengths up to twice its shortest. */
static struct slice *slice_of_length(struct slices *slices, int64_t tokens)
{
    enum {
        SHORTEST_CLASS = 64
    };
    long long limit = SHORTEST_CLASS;
    while (limit <= least(tokens, MAX_TOKENS))
        limit *= 2;
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%lld-%lld", limit == SHORTEST_CLASS ? 0 : limit / 2, limit - 1);
    return slice_named(slices, BY_LENGTH, name);
}

struct slices *slices_new(const struct plan *plan, const struct target *target,
                          const struct slo_rule *rules, size_t rule_count)
{
    struct slices *slices = memory_new(1, sizeof *slices);
    slices->plan = plan;
    slices->target = target;
    slices->rules = rules;
    slices->rule_count = rule_count;
    slices->timed = plan_duration_ns(plan) > 0;
    slices->has_turns = plan->prompt.turns != 1;
    for (size_t dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        slices->lists[dimension].positions = json_object();
    for (size_t stage = 0; plan->stage_count > 1 && stage < plan->stage_count; stage++)
        slice_numbered(slices, BY_STAGE, (int64_t)stage + 1);
    for (int64_t tokens = 1; tokens <= MAX_TOKENS; tokens *= 2)
        slice_of_length(slices, tokens);
    for (size_t rule = 0; rule < rule_count; rule++)
        slices->has_goodput |= slo_bounds_requests(&rules[rule]);
    slices->all.is_analysed = true;
    slice_named(slices, BY_CACHE, "hit");
    slice_named(slices, BY_CACHE, "miss");
    return slices;
}

void slices_free(struct slices *slices)
{
    for (size_t dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        struct slice_list *list = &slices->lists[dimension];
        for (size_t i = 0; i < list->count; i++) {
            group_fini(&list->items[i].group);
            for (size_t rule = 0; rule < slices->rule_count; rule++)
                slo_tally_fini(&list->items[i].tallies[rule]);
            free(list->items[i].tallies);
        }
        free(list->items);
        json_decref(list->positions);
    }
    group_fini(&slices->all);
    free(slices);
}

void slices_add_region(struct slices *slices, const char *region)
{
    slice_named(slices, BY_REGION, region);
}

/* A record on its way into the groups. */
struct entry {
    const struct record *record;
    struct scope scope;
    bool is_good;
};

static bool is_good(const struct slices *slices, const struct record *record)
{
    bool good = slices->has_goodput && record_has_status(record, STATUS_OK);
    for (const struct slo_rule *rule = slices->rules;
         good && rule < slices->rules + slices->rule_count; rule++)
        good = !slo_bounds_requests(rule) || slo_admits(rule, record, slices->plan->open_loop);
    return good;
}

static void add_delivery(struct group *group, const struct entry *entry, struct window window)
{
    group_add_delivery(group, entry->record, window);
    if (entry->is_good)
        group_add_good(group, entry->record, window);
}

static void add_to_group(struct group *group, const struct entry *entry)
{
    if (entry->record->warmup != 1)
        group_add(group, entry->record);
    if (group->is_analysed)
        observations_add_load(&group->observations, entry->record);
    add_delivery(group, entry, entry->scope.window);
}

/* A request belongs to the stage that it was due in, but its tokens to when they came. */
static void add_to_stages(struct slices *slices, const struct entry *entry)
{
    struct slice_list *list = &slices->lists[BY_STAGE];
    struct window shown = entry->scope.window;
    int64_t from_us = entry->scope.origin_us;
    for (size_t stage = 0; stage < list->count; stage++) {
        int64_t to_us = from_us + slices->plan->stages[stage].duration_ns / MICROSECOND_NS;
        if (entry->record->warmup != 1 && entry->record->stage == (int64_t)stage + 1)
            group_add(&list->items[stage].group, entry->record);
        add_delivery(&list->items[stage].group, entry,
                     (struct window){greatest(from_us, shown.from_us), least(to_us, shown.to_us)});
        from_us = to_us;
    }
}

/* A chat template's own few tokens are cached for every request, and make no hit. */
static const char *cache_outcome(const struct record *record)
{
    enum {
        TEMPLATE_TOKENS = 64
    };
    bool hit = record->cached_tokens >= TEMPLATE_TOKENS ||
               2 * record->cached_tokens > record->input_tokens;
    return hit ? "hit" : "miss";
}

void slices_add_record(struct slices *slices, const struct record *record, struct scope scope)
{
    struct entry entry = {record, scope, is_good(slices, record)};
    struct slice *region = slice_named(slices, BY_REGION, record->region);
    add_to_group(&slices->all, &entry);
    add_to_group(&region->group, &entry);
    for (size_t rule = 0; record->warmup != 1 && rule < slices->rule_count; rule++)
        slo_tally_add(&region->tallies[rule], &slices->rules[rule], record, slices->plan->open_loop,
                      scope.origin_us);
    add_to_stages(slices, &entry);
    if (record->part[0])
        add_to_group(&slice_named(slices, BY_PART, record->part)->group, &entry);
    if (slices->has_turns && record->turn >= 1 && record->turn <= MAX_TURNS) {
        /* Made in order, whichever turn's record comes first. */
        for (size_t turn = slices->lists[BY_TURN].count + 1; turn < (size_t)record->turn; turn++)
            slice_numbered(slices, BY_TURN, (int64_t)turn);
        add_to_group(&slice_numbered(slices, BY_TURN, record->turn)->group, &entry);
    }
    int64_t length =
        record->asked_input_tokens == UNKNOWN ? record->input_tokens : record->asked_input_tokens;
    if (length != UNKNOWN)
        add_to_group(&slice_of_length(slices, length)->group, &entry);
    if (record->input_tokens != UNKNOWN)
        add_to_group(&slice_named(slices, BY_CACHE, cache_outcome(record))->group, &entry);
}

void slices_add_unsent(struct slices *slices, const char *region, int64_t stage,
                       struct unsent_span unsent, int64_t origin_us)
{
    struct slice *slice = slice_named(slices, BY_REGION, region);
    slices->all.unsent += unsent.count;
    slice->group.unsent += unsent.count;
    for (size_t rule = 0; rule < slices->rule_count; rule++)
        slo_tally_add_unsent(&slice->tallies[rule], &slices->rules[rule], unsent, origin_us);
    if (stage >= 1 && (size_t)stage <= slices->lists[BY_STAGE].count)
        slices->lists[BY_STAGE].items[stage - 1].group.unsent += unsent.count;
}

static void judge_region(const struct slices *slices, struct slice *region, const json_t *fields,
                         json_t *verdicts)
{
    for (size_t i = 0; i < slices->rule_count; i++) {
        const struct slo_rule *rule = &slices->rules[i];
        json_t *entry = json_pack("{ss ss ss ss? sf}", "rule", rule->text, "target",
                                  slices->target->name, "region", region->name, "metric",
                                  rule->metric ? rule->metric->name : NULL, "bound", rule->bound);
        json_object_update_new(entry,
                               slo_tally_judge(&region->tallies[i], rule, &region->group, fields));
        json_array_append_new(verdicts, entry);
    }
}

static bool is_worth_showing(const struct slices *slices, enum dimension dimension)
{
    const struct slice_list *list = &slices->lists[dimension];
    size_t used = 0;
    for (size_t i = 0; i < list->count; i++)
        used += list->items[i].group.requests > 0;
    if (dimension == BY_CACHE)
        return list->items[0].group.requests > 0;
    if (dimension == BY_TURN || dimension == BY_LENGTH)
        return used > 1;
    return dimension == BY_REGION || list->count > 0;
}

static json_t *describe(const struct slices *slices, struct group *group)
{
    json_t *fields =
        group_to_json(group, slices->timed, slices->target->priced ? &slices->target->price : NULL);
    if (!slices->has_goodput)
        json_object_set_new(fields, "goodput_per_s", json_null());
    return fields;
}

static void merge_breakdowns(struct slices *slices, json_t *all)
{
    const struct slice_list *regions = &slices->lists[BY_REGION];
    struct breakdown *parts = memory_new(regions->count + 1, sizeof *parts);
    for (size_t i = 0; i < regions->count; i++)
        parts[i] = regions->items[i].group.breakdown;
    breakdown_merge(&slices->all.breakdown, parts, regions->count);
    json_object_set_new(all, "ttft_breakdown", breakdown_to_json(&slices->all.breakdown));
    free(parts);
}

json_t *slices_to_json(struct slices *slices, json_t *verdicts)
{
    json_t *result = json_pack("{so}", "all", describe(slices, &slices->all));
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        if (!is_worth_showing(slices, dimension))
            continue;
        json_t *groups = field_object(result, DIMENSION_KEYS[dimension]);
        for (size_t i = 0; i < slices->lists[dimension].count; i++) {
            struct slice *slice = &slices->lists[dimension].items[i];
            if (dimension == BY_LENGTH && slice->group.requests == 0)
                continue;
            json_t *fields = describe(slices, &slice->group);
            if (dimension == BY_REGION)
                judge_region(slices, slice, fields, verdicts);
            json_object_set_new(groups, slice->name, fields);
        }
    }
    merge_breakdowns(slices, json_object_get(result, "all"));
    return result;
}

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
    size_t *cells; /* that make it up */
    size_t cell_count;
    size_t cell_capacity;

    /* A region's. */
    struct slo_tally *tallies; /* one for each rule */
    int64_t expected_records;
};

struct slice_list {
    struct slice *items;
    size_t count;
    size_t capacity;
    json_t *positions; /* name -> index */
};

/* A record's slice in each dimension. */
struct placement {
    int32_t positions[DIMENSION_COUNT];
};

enum {
    NO_SLICE = -1,
    SHORTEST_CLASS = 64,
    CACHE_HIT = 0,
    CACHE_MISS = 1
};

/* A request's values are kept once, in the cell that it shares with all of the same slices. A slice
 * gathers its cells only when it is described. */
struct slices {
    struct group *cells;
    size_t cell_count;
    size_t cell_capacity;
    json_t *cell_positions; /* the bytes of a placement -> index */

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

static int32_t position_named(struct slices *slices, enum dimension dimension, const char *name)
{
    struct slice_list *list = &slices->lists[dimension];
    const json_t *position = json_object_get(list->positions, name);
    if (position)
        return (int32_t)json_integer_value(position);
    field_set_integer(list->positions, name, (int64_t)list->count);
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    struct slice *slice = &list->items[list->count++];
    *slice = (struct slice){.group = {.is_analysed = dimension == BY_REGION},
                            .tallies = memory_new(slices->rule_count, sizeof(struct slo_tally))};
    text_clean(slice->name, sizeof slice->name, name);
    return (int32_t)list->count - 1;
}

static struct slice *region_named(struct slices *slices, const char *name)
{
    int32_t position = position_named(slices, BY_REGION, name);
    return &slices->lists[BY_REGION].items[position];
}

/* They are made in order, from 1, whichever comes first. */
static int32_t position_numbered(struct slices *slices, enum dimension dimension, int64_t number)
{
    char name[NAME_BYTES];
    while ((int64_t)slices->lists[dimension].count < number) {
        snprintf(name, sizeof name, "%zu", slices->lists[dimension].count + 1);
        position_named(slices, dimension, name);
    }
    return (int32_t)number - 1;
}

/* Each class holds lengths up to twice its shortest. */
static void add_length_classes(struct slices *slices)
{
    char name[NAME_BYTES];
    for (long long limit = SHORTEST_CLASS; limit / 2 <= MAX_TOKENS; limit *= 2) {
        snprintf(name, sizeof name, "%lld-%lld", limit == SHORTEST_CLASS ? 0 : limit / 2,
                 limit - 1);
        position_named(slices, BY_LENGTH, name);
    }
}

static int32_t position_of_length(int64_t tokens)
{
    int32_t position = 0;
    for (int64_t limit = SHORTEST_CLASS; limit <= least(tokens, MAX_TOKENS); limit *= 2)
        position++;
    return position;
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
    slices->cell_positions = json_object();
    if (plan->stage_count > 1)
        position_numbered(slices, BY_STAGE, (int64_t)plan->stage_count);
    add_length_classes(slices);
    for (size_t rule = 0; rule < rule_count; rule++)
        slices->has_goodput |= slo_bounds_requests(&rules[rule]);
    slices->all.is_analysed = true;
    position_named(slices, BY_CACHE, "hit");
    position_named(slices, BY_CACHE, "miss");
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
            free(list->items[i].cells);
        }
        free(list->items);
        json_decref(list->positions);
    }
    for (size_t i = 0; i < slices->cell_count; i++)
        group_fini(&slices->cells[i]);
    free(slices->cells);
    json_decref(slices->cell_positions);
    group_fini(&slices->all);
    free(slices);
}

void slices_add_region(struct slices *slices, const char *region, int64_t own_records,
                       int64_t all_records)
{
    struct slice *slice = region_named(slices, region);
    slice->expected_records += own_records;
    slice->group.observations.thinning = thinning_for_part(slice->expected_records, all_records);
    slices->all.observations.thinning = thinning_for_all(all_records);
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

/* A request belongs to the stage that it was due in, but its tokens to when they came. */
static void deliver_to_stages(struct slices *slices, const struct entry *entry)
{
    struct slice_list *list = &slices->lists[BY_STAGE];
    struct window shown = entry->scope.window;
    int64_t from_us = entry->scope.origin_us;
    for (size_t stage = 0; stage < list->count; stage++) {
        int64_t to_us = from_us + slices->plan->stages[stage].duration_ns / MICROSECOND_NS;
        add_delivery(&list->items[stage].group, entry,
                     (struct window){greatest(from_us, shown.from_us), least(to_us, shown.to_us)});
        from_us = to_us;
    }
}

/* A chat template's own few tokens are cached for every request, and make no hit. */
static int32_t cache_outcome(const struct record *record)
{
    enum {
        TEMPLATE_TOKENS = 64
    };
    bool hit = record->cached_tokens >= TEMPLATE_TOKENS ||
               2 * record->cached_tokens > record->input_tokens;
    return hit ? CACHE_HIT : CACHE_MISS;
}

static struct placement place(struct slices *slices, const struct record *record)
{
    bool has_stage = record->stage >= 1 && (size_t)record->stage <= slices->lists[BY_STAGE].count;
    bool has_turn = slices->has_turns && record->turn >= 1 && record->turn <= MAX_TURNS;
    int64_t length =
        record->asked_input_tokens == UNKNOWN ? record->input_tokens : record->asked_input_tokens;
    return (struct placement){{
        [BY_REGION] = position_named(slices, BY_REGION, record->region),
        [BY_STAGE] = has_stage ? (int32_t)record->stage - 1 : NO_SLICE,
        [BY_PART] = record->part[0] ? position_named(slices, BY_PART, record->part) : NO_SLICE,
        [BY_TURN] = has_turn ? position_numbered(slices, BY_TURN, record->turn) : NO_SLICE,
        [BY_LENGTH] = length == UNKNOWN ? NO_SLICE : position_of_length(length),
        [BY_CACHE] = record->input_tokens == UNKNOWN ? NO_SLICE : cache_outcome(record),
    }};
}

static struct slice *slice_in(struct slices *slices, const struct placement *placement,
                              enum dimension dimension)
{
    int32_t position = placement->positions[dimension];
    return position == NO_SLICE ? NULL : &slices->lists[dimension].items[position];
}

static struct group *cell_at(struct slices *slices, const struct placement *placement)
{
    const char *key = (const char *)placement;
    const json_t *position = json_object_getn(slices->cell_positions, key, sizeof *placement);
    if (position)
        return &slices->cells[json_integer_value(position)];
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct slice *slice = slice_in(slices, placement, dimension);
        if (!slice)
            continue;
        slice->cells = memory_grow(slice->cells, &slice->cell_capacity, slice->cell_count + 1,
                                   sizeof *slice->cells);
        slice->cells[slice->cell_count++] = slices->cell_count;
    }
    json_object_setn_new_nocheck(slices->cell_positions, key, sizeof *placement,
                                 json_integer((json_int_t)slices->cell_count));
    slices->cells = memory_grow(slices->cells, &slices->cell_capacity, slices->cell_count + 1,
                                sizeof *slices->cells);
    slices->cells[slices->cell_count] = (struct group){0};
    return &slices->cells[slices->cell_count++];
}

static void deliver(struct slices *slices, const struct placement *placement,
                    const struct entry *entry)
{
    add_delivery(&slices->all, entry, entry->scope.window);
    deliver_to_stages(slices, entry);
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct slice *slice = slice_in(slices, placement, dimension);
        if (slice && dimension != BY_STAGE)
            add_delivery(&slice->group, entry, entry->scope.window);
    }
}

void slices_add_record(struct slices *slices, const struct record *record, struct scope scope)
{
    struct placement placement = place(slices, record);
    struct slice *region = &slices->lists[BY_REGION].items[placement.positions[BY_REGION]];
    deliver(slices, &placement, &(struct entry){record, scope, is_good(slices, record)});
    group_observe(&slices->all, record);
    bool is_kept = group_observe(&region->group, record);
    if (record->warmup == 1)
        return;
    group_add(cell_at(slices, &placement), record, is_kept);
    for (size_t rule = 0; rule < slices->rule_count; rule++)
        slo_tally_add(&region->tallies[rule], &slices->rules[rule], record, slices->plan->open_loop,
                      scope.origin_us);
}

void slices_add_unsent(struct slices *slices, const char *region, int64_t stage,
                       struct unsent_span unsent, int64_t origin_us)
{
    struct slice *slice = region_named(slices, region);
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
        used += list->items[i].cell_count > 0;
    if (dimension == BY_CACHE)
        return list->items[CACHE_HIT].cell_count > 0;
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
    group_drop_samples(group);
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
    for (size_t cell = 0; cell < slices->cell_count; cell++)
        group_add_all(&slices->all, &slices->cells[cell]);
    json_t *result = json_pack("{so}", "all", describe(slices, &slices->all));
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        if (!is_worth_showing(slices, dimension))
            continue;
        json_t *groups = field_object(result, DIMENSION_KEYS[dimension]);
        for (size_t i = 0; i < slices->lists[dimension].count; i++) {
            struct slice *slice = &slices->lists[dimension].items[i];
            if (dimension == BY_LENGTH && slice->cell_count == 0)
                continue;
            for (size_t cell = 0; cell < slice->cell_count; cell++)
                group_add_all(&slice->group, &slices->cells[slice->cells[cell]]);
            json_t *fields = describe(slices, &slice->group);
            if (dimension == BY_REGION)
                judge_region(slices, slice, fields, verdicts);
            json_object_set_new(groups, slice->name, fields);
        }
    }
    merge_breakdowns(slices, json_object_get(result, "all"));
    return result;
}

#include "coordinator/analysis/slices.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/analysis/dimensions.h"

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
    bool has_goodput;
    struct group all;
    struct dimensions dimensions;
};

struct slices *slices_new(const struct plan *plan, const struct target *target,
                          const struct slo_rule *rules, size_t rule_count)
{
    struct slices *slices = memory_new(1, sizeof *slices);
    slices->cell_positions = json_object();
    slices->plan = plan;
    slices->target = target;
    slices->rules = rules;
    slices->rule_count = rule_count;
    slices->timed = plan_duration_ns(plan) > 0;
    for (size_t rule = 0; rule < rule_count; rule++)
        slices->has_goodput |= slo_bounds_requests(&rules[rule]);
    slices->all.is_analysed = true;
    dimensions_init(&slices->dimensions, plan, rule_count);
    return slices;
}

void slices_free(struct slices *slices)
{
    for (size_t i = 0; i < slices->cell_count; i++)
        group_fini(&slices->cells[i]);
    free(slices->cells);
    json_decref(slices->cell_positions);
    group_fini(&slices->all);
    dimensions_fini(&slices->dimensions);
    free(slices);
}

void slices_add_region(struct slices *slices, const char *region, int64_t own_records,
                       int64_t all_records)
{
    struct slice *slice = dimensions_region(&slices->dimensions, region);
    slice->expected_records += own_records;
    observations_expect(&slice->group.observations, slice->expected_records, all_records);
    observations_expect(&slices->all.observations, all_records, all_records);
}

/* A record on its way into the groups. */
struct entry {
    const struct record *record;
    struct scope scope;
    bool is_good;
};

static bool is_good(const struct slices *slices, const struct record *record)
{
    if (!slices->has_goodput || !record_has_status(record, STATUS_OK))
        return false;
    for (size_t i = 0; i < slices->rule_count; i++) {
        const struct slo_rule *rule = &slices->rules[i];
        if (slo_bounds_requests(rule) && !slo_admits(rule, record, slices->plan->open_loop))
            return false;
    }
    return true;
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
    struct slice_list *list = &slices->dimensions.lists[BY_STAGE];
    struct window shown = entry->scope.window;
    int64_t from_us = entry->scope.origin_us;
    for (size_t stage = 0; stage < list->count; stage++) {
        int64_t to_us = from_us + slices->plan->stages[stage].duration_ns / MICROSECOND_NS;
        add_delivery(&list->items[stage].group, entry,
                     (struct window){greatest(from_us, shown.from_us), least(to_us, shown.to_us)});
        from_us = to_us;
    }
}

static struct slice *slice_in(struct slices *slices, const struct placement *placement,
                              enum dimension dimension)
{
    int32_t position = placement->positions[dimension];
    return position == NO_SLICE ? NULL : &slices->dimensions.lists[dimension].items[position];
}

/* Gives its index, which each of its slices keeps. */
static size_t add_cell(struct slices *slices, const struct placement *placement)
{
    size_t cell = slices->cell_count++;
    slices->cells = memory_grow(slices->cells, &slices->cell_capacity, slices->cell_count,
                                sizeof *slices->cells);
    slices->cells[cell] = (struct group){0};
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct slice *slice = slice_in(slices, placement, dimension);
        if (!slice)
            continue;
        slice->cells = memory_grow(slice->cells, &slice->cell_capacity, slice->cell_count + 1,
                                   sizeof *slice->cells);
        slice->cells[slice->cell_count++] = cell;
    }
    return cell;
}

static struct group *cell_at(struct slices *slices, const struct placement *placement)
{
    const char *key = (const char *)placement;
    const json_t *position = json_object_getn(slices->cell_positions, key, sizeof *placement);
    if (position)
        return &slices->cells[json_integer_value(position)];
    size_t cell = add_cell(slices, placement);
    json_object_setn_new_nocheck(slices->cell_positions, key, sizeof *placement,
                                 json_integer((json_int_t)cell));
    return &slices->cells[cell];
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
    struct placement placement = dimensions_place(&slices->dimensions, record);
    struct slice *region =
        &slices->dimensions.lists[BY_REGION].items[placement.positions[BY_REGION]];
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
    struct slice *slice = dimensions_region(&slices->dimensions, region);
    slices->all.unsent += unsent.count;
    slice->group.unsent += unsent.count;
    for (size_t rule = 0; rule < slices->rule_count; rule++)
        slo_tally_add_unsent(&slice->tallies[rule], &slices->rules[rule], unsent, origin_us);
    struct slice *stage_slice = dimensions_stage(&slices->dimensions, stage);
    if (stage_slice)
        stage_slice->group.unsent += unsent.count;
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
    const struct slice_list *regions = &slices->dimensions.lists[BY_REGION];
    struct breakdown *parts = memory_new(regions->count + 1, sizeof *parts);
    for (size_t i = 0; i < regions->count; i++)
        parts[i] = regions->items[i].group.breakdown;
    breakdown_merge(&slices->all.breakdown, parts, regions->count);
    json_object_set_new(all, "ttft_breakdown", breakdown_to_json(&slices->all.breakdown));
    free(parts);
}

static json_t *describe_dimension(struct slices *slices, enum dimension dimension, json_t *verdicts)
{
    const struct slice_list *list = &slices->dimensions.lists[dimension];
    json_t *groups = json_object();
    for (size_t i = 0; i < list->count; i++) {
        struct slice *slice = &list->items[i];
        if (dimension == BY_LENGTH && slice->cell_count == 0)
            continue;
        for (size_t cell = 0; cell < slice->cell_count; cell++)
            group_add_all(&slice->group, &slices->cells[slice->cells[cell]]);
        json_t *fields = describe(slices, &slice->group);
        if (dimension == BY_REGION)
            judge_region(slices, slice, fields, verdicts);
        json_object_set_new(groups, slice->name, fields);
    }
    return groups;
}

json_t *slices_to_json(struct slices *slices, json_t *verdicts)
{
    for (size_t cell = 0; cell < slices->cell_count; cell++)
        group_add_all(&slices->all, &slices->cells[cell]);
    json_t *result = json_pack("{so}", "all", describe(slices, &slices->all));
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        if (dimensions_is_worth_showing(&slices->dimensions, dimension))
            json_object_set_new(result, DIMENSION_KEYS[dimension],
                                describe_dimension(slices, dimension, verdicts));
    }
    merge_breakdowns(slices, json_object_get(result, "all"));
    return result;
}

#include "coordinator/analysis/slices.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "coordinator/analysis/backends.h"
#include "coordinator/analysis/context_overflows.h"
#include "coordinator/analysis/dimensions.h"
#include "coordinator/analysis/timeline.h"

/* A cell holds the requests that have the same slice in every dimension. So each request's values
 * are kept once, and a slice merges its cells only when it is summarized. */
struct slices {
    struct group *cells;
    size_t cell_count;
    size_t cell_capacity;
    GHashTable *cell_indexes; /* struct placement -> size_t */

    const struct plan *plan;
    const struct target *target;
    const struct slo_rules *rules;
    struct group_settings settings;
    struct group all;
    struct request_ends request_ends;
    struct dimensions dimensions;
    struct backends *backends;
    struct timeline timeline; /* it covers the regions' at the end */
    GArray *region_timelines; /* of struct timeline, by the region's position */
};

static guint hash_placement(const void *key)
{
    const struct placement *placement = key;
    guint hash = 0;
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        hash = 1021 * hash + (guint)placement->positions[i];
    return hash;
}

static gboolean placements_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct placement)) == 0;
}

struct slices *slices_new(const struct plan *plan, const struct target *target,
                          const struct slo_rules *rules, int64_t from_us)
{
    struct slices *slices = memory_new(1, sizeof *slices);
    slices->cell_indexes =
        g_hash_table_new_full(hash_placement, placements_are_equal, g_free, g_free);
    slices->plan = plan;
    slices->target = target;
    slices->rules = rules;
    slices->settings.plan = plan;
    slices->settings.target = target;
    slices->settings.is_whole_server = true;
    slices->settings.is_timed = plan_duration_ns(plan) > 0;
    for (size_t i = 0; i < rules->count; i++)
        slices->settings.has_goodput |= slo_bounds_requests(&rules->items[i]);
    slices->all.has_details = true;
    slices->request_ends.known_from_ms = (double)from_us / 1000;
    slices->settings.breakdown.ends = &slices->request_ends;
    dimensions_init(&slices->dimensions, plan, rules);
    slices->backends = backends_new();
    slices->timeline.periods.origin_us =
        greatest(from_us, sequence_measuring_start_ns(plan) / MICROSECOND_NS);
    slices->region_timelines = g_array_new(false, false, sizeof(struct timeline));
    return slices;
}

void slices_free(struct slices *slices)
{
    for (size_t i = 0; i < slices->cell_count; i++)
        group_fini(&slices->cells[i]);
    free(slices->cells);
    g_hash_table_unref(slices->cell_indexes);
    group_fini(&slices->all);
    request_ends_fini(&slices->request_ends);
    dimensions_fini(&slices->dimensions);
    backends_free(slices->backends);
    for (guint i = 0; i < slices->region_timelines->len; i++)
        timeline_fini(&g_array_index(slices->region_timelines, struct timeline, i));
    g_array_unref(slices->region_timelines);
    timeline_fini(&slices->timeline);
    free(slices);
}

static struct timeline *timeline_of(struct slices *slices, const struct slice *region)
{
    size_t position = (size_t)(region - slices->dimensions.lists[BY_REGION].items);
    struct timeline empty = {.periods.origin_us = slices->timeline.periods.origin_us};
    while (slices->region_timelines->len <= position)
        g_array_append_val(slices->region_timelines, empty);
    return &g_array_index(slices->region_timelines, struct timeline, position);
}

void slices_add_agent(struct slices *slices, const struct stored_agent *agent, int64_t own_records,
                      int64_t all_records)
{
    struct slice *slice = dimensions_region(&slices->dimensions, agent->region);
    availability_add_agent(&slice->group.availability, agent);
    availability_add_agent(&slices->all.availability, agent);
    slice->expected_records += own_records;
    observations_expect(&slice->group.observations, slice->expected_records, all_records);
    observations_expect(&slices->all.observations, all_records, all_records);
}

static bool is_good(const struct slices *slices, const struct record *record)
{
    return slices->settings.has_goodput &&
           slo_rules_admit(slices->rules, record, slices->plan->open_loop);
}

/* A request belongs to the stage that it was due in, but its tokens to when they came. */
static void deliver_to_stages(struct slices *slices, const struct delivery *whole,
                              int64_t origin_us)
{
    struct slice_list *list = &slices->dimensions.lists[BY_STAGE];
    int64_t from_us = origin_us;
    for (size_t stage = 0; stage < list->count; stage++) {
        int64_t to_us = from_us + slices->plan->stages[stage].duration_ns / MICROSECOND_NS;
        struct window window = window_overlap((struct window){from_us, to_us}, whole->window);
        struct delivery part = delivery_of(whole->record, window, whole->is_good);
        group_add_delivery(&list->items[stage].group, &part);
        from_us = to_us;
    }
}

static struct slice *slice_in(struct slices *slices, const struct placement *placement,
                              enum dimension dimension)
{
    int32_t position = placement->positions[dimension];
    return position == NO_SLICE ? NULL : &slices->dimensions.lists[dimension].items[position];
}

/* Returns the new cell's index, after adding it to each of its slices. */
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
    const size_t *known = g_hash_table_lookup(slices->cell_indexes, placement);
    if (known)
        return &slices->cells[*known];
    size_t cell = add_cell(slices, placement);
    g_hash_table_insert(slices->cell_indexes, g_memdup2(placement, sizeof *placement),
                        g_memdup2(&cell, sizeof cell));
    return &slices->cells[cell];
}

static void deliver(struct slices *slices, const struct placement *placement,
                    const struct record *record, const struct measured_time *time)
{
    struct delivery delivery = delivery_of(record, time->window, is_good(slices, record));
    group_add_delivery(&slices->all, &delivery);
    deliver_to_stages(slices, &delivery, time->origin_us);
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct slice *slice = slice_in(slices, placement, dimension);
        if (slice && dimension != BY_STAGE)
            group_add_delivery(&slice->group, &delivery);
    }
}

void slices_add_record(struct slices *slices, const struct record *record,
                       struct measured_time time)
{
    struct placement placement = dimensions_place(&slices->dimensions, record);
    struct slice *region =
        &slices->dimensions.lists[BY_REGION].items[placement.positions[BY_REGION]];
    deliver(slices, &placement, record, &time);
    request_ends_add(&slices->request_ends, record);
    timeline_add(timeline_of(slices, region), record, slices->plan, time);
    group_observe(&slices->all, record);
    bool is_kept = group_observe(&region->group, record);
    backends_add(slices->backends, record, is_kept);
    if (record->warmup == 1)
        return;
    group_add(cell_at(slices, &placement), record, is_kept);
    for (size_t i = 0; i < slices->rules->count; i++)
        slo_tracker_add(&region->slo_trackers[i], record, slices->plan->open_loop, time.origin_us);
}

void slices_note_availability(struct slices *slices, const struct record *record,
                              struct measured_time time)
{
    /* A server that refuses a prompt for its length is there, so that failure makes no outage. */
    struct record withdrawn;
    if (record_failed(record) && record_exceeds_context(record)) {
        withdrawn = *record;
        record_set_status(&withdrawn, STATUS_CANCELLED);
        record = &withdrawn;
    }
    struct slice *region = dimensions_region(&slices->dimensions, record->region);
    availability_add_request(&region->group.availability, record, slices->plan, time);
    availability_add_request(&slices->all.availability, record, slices->plan, time);
}

void slices_add_unsent(struct slices *slices, const char *region, int64_t stage,
                       struct unsent_span unsent, int64_t origin_us)
{
    struct slice *region_slice = dimensions_region(&slices->dimensions, region);
    slices->all.requests.unsent += unsent.count;
    region_slice->group.requests.unsent += unsent.count;
    timeline_add_unsent(timeline_of(slices, region_slice), unsent);
    for (size_t i = 0; i < slices->rules->count; i++)
        slo_tracker_add_unsent(&region_slice->slo_trackers[i], unsent, origin_us);
    struct slice *stage_slice = dimensions_stage(&slices->dimensions, stage);
    if (stage_slice)
        stage_slice->group.requests.unsent += unsent.count;
}

static void add_slo_results(struct summary *summary, const struct slices *slices,
                            struct slice *region, const struct group_summary *region_summary)
{
    for (size_t i = 0; i < slices->rules->count; i++) {
        struct slo_tracker *tracker = &region->slo_trackers[i];
        if (slo_is_against_usual(tracker->rule))
            slo_tracker_set_usual(
                tracker, summary_find_usual(summary, i, slices->target->name, region->name));
        slo_tracker_add_silences(tracker, &region->group, slices->plan);
        struct slo_result result =
            slo_tracker_result(tracker, &region->group, region_summary, &summary->arena);
        result.target = slices->target->name;
        result.region = region_summary->name;
        summary->slo_results = arena_grow(&summary->arena, summary->slo_results,
                                          summary->slo_result_count, sizeof result);
        summary->slo_results[summary->slo_result_count++] = result;
    }
}

/* A region and a stage have a time of their own. Any other slice's requests come in among the
 * rest, so its rates are over the target's whole time, and add up to the target's. */
static void merge_cells(struct slices *slices, struct slice *slice, enum dimension dimension)
{
    for (size_t cell = 0; cell < slice->cell_count; cell++)
        group_merge(&slice->group, &slices->cells[slice->cells[cell]]);
    if (dimension == BY_REGION || dimension == BY_STAGE)
        return;
    slice->group.first_start_us = slices->all.first_start_us;
    slice->group.last_token_us = slices->all.last_token_us;
}

static struct group_list summarize_dimension(struct slices *slices, enum dimension dimension,
                                             struct summary *summary)
{
    const struct slice_list *list = &slices->dimensions.lists[dimension];
    struct group_list groups = {
        .items = arena_allocate(&summary->arena, list->count, sizeof *groups.items)};
    slices->settings.is_whole_server =
        dimension == BY_STAGE || (dimension == BY_REGION && list->count == 1);
    for (size_t i = 0; i < list->count; i++) {
        struct slice *slice = &list->items[i];
        if ((dimension == BY_LENGTH || dimension == BY_TURN_RANGE) && slice->cell_count == 0)
            continue;
        merge_cells(slices, slice, dimension);
        struct group_summary *group = &groups.items[groups.count++];
        *group = group_summarize(&slice->group, &slices->settings, &summary->arena);
        group->name = arena_copy_text(&summary->arena, slice->name);
        if (dimension == BY_REGION)
            add_slo_results(summary, slices, slice, group);
    }
    return groups;
}

/* The regions must have been summarized. */
static struct breakdown_summary merged_breakdown(struct slices *slices)
{
    const struct slice_list *regions = &slices->dimensions.lists[BY_REGION];
    struct breakdown *parts = memory_new(regions->count, sizeof *parts);
    for (size_t i = 0; i < regions->count; i++)
        parts[i] = regions->items[i].group.breakdown;
    breakdown_merge(&slices->all.breakdown, parts, regions->count);
    free(parts);
    return breakdown_summarize(&slices->all.breakdown);
}

/* The regions must have been summarized. */
static void summarize_timelines(struct slices *slices, struct target_summary *target,
                                struct arena *arena)
{
    const struct slice_list *regions = &slices->dimensions.lists[BY_REGION];
    struct timeline *whole = &slices->timeline;
    for (size_t i = 0; i < regions->count; i++)
        timeline_cover(whole, timeline_of(slices, &regions->items[i]));
    struct timeline *parts = (struct timeline *)(void *)slices->region_timelines->data;
    target->all.timeline =
        timeline_points(parts, regions->count, whole, &target->all.timeline_count, arena);
    for (size_t i = 0; i < regions->count; i++) {
        struct group_summary *group = &target->groups[BY_REGION].items[i];
        group->timeline = timeline_points(&parts[i], 1, whole, &group->timeline_count, arena);
    }
}

void slices_summarize(struct slices *slices, struct target_summary *target, struct summary *summary)
{
    for (size_t cell = 0; cell < slices->cell_count; cell++)
        group_merge(&slices->all, &slices->cells[cell]);
    target->name = slices->target->name;
    request_ends_sort(&slices->request_ends);
    target->all = group_summarize(&slices->all, &slices->settings, &summary->arena);
    slices->settings.breakdown.whole_target = &slices->all.breakdown;
    target->all.name = ALL_GROUP;
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        if (dimensions_is_worth_showing(&slices->dimensions, dimension))
            target->groups[dimension] = summarize_dimension(slices, dimension, summary);
    }
    backends_arrange_groups(&target->groups[BY_BACKEND]);
    target->backends = backends_summarize(slices->backends, &summary->arena);
    target->all.breakdown = merged_breakdown(slices);
    summarize_timelines(slices, target, &summary->arena);
}

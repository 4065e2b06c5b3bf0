#include "coordinator/analysis/dimensions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/conversation_script.h"
#include "common/plan/distribution.h"
#include "coordinator/analysis/backend_name.h"
#include "coordinator/analysis/conversations.h"

enum {
    SHORTEST_CLASS = 64,
    TEMPLATE_TOKENS = 64,
    MOST_TURNS_IN_A_TABLE = 20,
};

/* The last turn of each range. */
static const int64_t TURN_RANGE_ENDS[] = {1,   2,    5,    10,   20,    30,
                                          50,  75,   100,  150,  200,   300,
                                          500, 1000, 2000, 5000, 10000, MAX_SCRIPT_REQUESTS};

enum cache_position {
    CACHE_HIT,
    CACHE_MISS,
};

const char *const DIMENSION_COLUMNS[] = {
    "region",       "stage",         "part",    "turn", "asked_input_tokens",
    "input_tokens", "cached_tokens", "backend", NULL};

static void add_slice(struct dimensions *dimensions, enum dimension dimension, const char *name)
{
    struct slice_list *list = &dimensions->lists[dimension];
    int32_t position = (int32_t)list->count;
    g_hash_table_insert(list->positions, g_strdup(name), g_memdup2(&position, sizeof position));
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    struct slice *slice = &list->items[list->count++];
    *slice = (struct slice){.first_backend = NO_SLICE};
    text_clean(slice->name, sizeof slice->name, name);
    if (dimension != BY_REGION)
        return;
    slice->group.has_details = true;
    slice->slo_trackers = memory_new(dimensions->rules->count, sizeof *slice->slo_trackers);
    for (size_t i = 0; i < dimensions->rules->count; i++)
        slice->slo_trackers[i].rule = &dimensions->rules->items[i];
}

static bool was_last_named(const struct slice_list *list, const char *name)
{
    return list->count > 0 && strcmp(list->items[list->last_named].name, name) == 0;
}

static int32_t position_named(struct dimensions *dimensions, enum dimension dimension,
                              const char *name)
{
    struct slice_list *list = &dimensions->lists[dimension];
    if (was_last_named(list, name))
        return (int32_t)list->last_named;
    const int32_t *position = g_hash_table_lookup(list->positions, name);
    list->last_named = position ? (size_t)*position : list->count;
    if (!position)
        add_slice(dimensions, dimension, name);
    return (int32_t)list->last_named;
}

/* Adds all the slices from 1 to `number`, so that they stay in order whichever is met first. */
static int32_t position_numbered(struct dimensions *dimensions, enum dimension dimension,
                                 int64_t number)
{
    const struct slice_list *list = &dimensions->lists[dimension];
    char name[NAME_BYTES];
    while ((int64_t)list->count < number) {
        snprintf(name, sizeof name, "%zu", list->count + 1);
        add_slice(dimensions, dimension, name);
    }
    return (int32_t)number - 1;
}

/* Each class holds lengths up to twice its shortest. */
static void add_length_classes(struct dimensions *dimensions)
{
    char name[NAME_BYTES];
    for (long long limit = SHORTEST_CLASS; limit / 2 <= MAX_TOKENS; limit *= 2) {
        long long shortest = limit == SHORTEST_CLASS ? 0 : limit / 2;
        snprintf(name, sizeof name, "%lld-%lld", shortest, limit - 1);
        add_slice(dimensions, BY_LENGTH, name);
    }
}

static void add_turn_ranges(struct dimensions *dimensions)
{
    char name[NAME_BYTES];
    long long first = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(TURN_RANGE_ENDS); i++) {
        long long last = TURN_RANGE_ENDS[i];
        if (first == last)
            snprintf(name, sizeof name, "%lld", last);
        else
            snprintf(name, sizeof name, "%lld-%lld", first, last);
        add_slice(dimensions, BY_TURN_RANGE, name);
        first = last + 1;
    }
}

void dimensions_init(struct dimensions *dimensions, const struct plan *plan,
                     const struct slo_rules *rules)
{
    *dimensions =
        (struct dimensions){.rules = rules, .has_turns = conversations_are_possible(plan)};
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++)
        dimensions->lists[dimension].positions =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (plan->stage_count > 1)
        position_numbered(dimensions, BY_STAGE, (int64_t)plan->stage_count);
    if (dimensions->has_turns)
        add_turn_ranges(dimensions);
    add_length_classes(dimensions);
    add_slice(dimensions, BY_CACHE, CACHE_HIT_GROUP);
    add_slice(dimensions, BY_CACHE, CACHE_MISS_GROUP);
}

static void slice_fini(struct slice *slice, size_t rule_count)
{
    group_fini(&slice->group);
    for (size_t rule = 0; slice->slo_trackers && rule < rule_count; rule++)
        slo_tracker_fini(&slice->slo_trackers[rule]);
    free(slice->slo_trackers);
    free(slice->cells);
}

void dimensions_fini(struct dimensions *dimensions)
{
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct slice_list *list = &dimensions->lists[dimension];
        for (size_t i = 0; i < list->count; i++)
            slice_fini(&list->items[i], dimensions->rules->count);
        free(list->items);
        g_hash_table_unref(list->positions);
    }
}

static int32_t position_of_stage(const struct dimensions *dimensions, int64_t stage)
{
    bool is_known = stage >= 1 && (size_t)stage <= dimensions->lists[BY_STAGE].count;
    return is_known ? (int32_t)stage - 1 : NO_SLICE;
}

static int32_t position_of_part(struct dimensions *dimensions, const char *part)
{
    return part[0] ? position_named(dimensions, BY_PART, part) : NO_SLICE;
}

static int32_t position_of_turn(struct dimensions *dimensions, const struct record *record)
{
    bool is_known = dimensions->has_turns && record->turn >= 1 && record->turn <= MAX_TURNS;
    bool is_replayed = record->conversation_name[0] != '\0';
    return is_known && !is_replayed ? position_numbered(dimensions, BY_TURN, record->turn)
                                    : NO_SLICE;
}

static int32_t position_of_turn_range(const struct dimensions *dimensions, int64_t turn)
{
    for (size_t i = 0; turn >= 1 && i < dimensions->lists[BY_TURN_RANGE].count; i++) {
        if (turn <= TURN_RANGE_ENDS[i])
            return (int32_t)i;
    }
    return NO_SLICE;
}

static int32_t position_of_length(const struct record *record)
{
    int64_t tokens =
        record->asked_input_tokens == UNKNOWN ? record->input_tokens : record->asked_input_tokens;
    if (tokens == UNKNOWN)
        return NO_SLICE;
    int64_t multiple = least(tokens, MAX_TOKENS) / SHORTEST_CLASS;
    return multiple <= 0 ? 0 : (int32_t)g_bit_storage((gulong)multiple);
}

/* A chat template's own few tokens are cached for every request, and make no hit. */
static int32_t position_of_cache(const struct record *record)
{
    if (record->input_tokens == UNKNOWN)
        return NO_SLICE;
    bool is_hit = record->cached_tokens >= TEMPLATE_TOKENS ||
                  2 * record->cached_tokens > record->input_tokens;
    return is_hit ? CACHE_HIT : CACHE_MISS;
}

static const char *group_of_backend(struct dimensions *dimensions, const char *backend)
{
    char first_tried[NAME_BYTES];
    if (!backend[0])
        return UNKNOWN_BACKEND_GROUP;
    if (was_last_named(&dimensions->lists[BY_BACKEND], backend))
        return backend;
    if (backend_was_retried(backend, first_tried))
        return RETRIED_BACKEND_GROUP;
    if (g_hash_table_contains(dimensions->lists[BY_BACKEND].positions, backend))
        return backend;
    if (dimensions->backend_count == MAX_BACKENDS)
        return OTHER_BACKEND_GROUP;
    dimensions->backend_count++;
    dimensions->backends_are_informative |= !backend_is_address(backend);
    return backend;
}

static int32_t position_of_backend(struct dimensions *dimensions, struct slice *region,
                                   const char *backend)
{
    int32_t position =
        position_named(dimensions, BY_BACKEND, group_of_backend(dimensions, backend));
    if (!backend[0])
        return position;
    if (region->first_backend == NO_SLICE)
        region->first_backend = position;
    dimensions->backends_are_informative |= position != region->first_backend;
    return position;
}

struct placement dimensions_place(struct dimensions *dimensions, const struct record *record)
{
    int32_t position = position_named(dimensions, BY_REGION, record->region);
    struct slice *region = &dimensions->lists[BY_REGION].items[position];
    return (struct placement){{
        [BY_REGION] = position,
        [BY_STAGE] = position_of_stage(dimensions, record->stage),
        [BY_PART] = position_of_part(dimensions, record->part),
        [BY_TURN] = position_of_turn(dimensions, record),
        [BY_TURN_RANGE] = position_of_turn_range(dimensions, record->turn),
        [BY_LENGTH] = position_of_length(record),
        [BY_CACHE] = position_of_cache(record),
        [BY_BACKEND] = position_of_backend(dimensions, region, record->backend),
    }};
}

struct slice *dimensions_region(struct dimensions *dimensions, const char *name)
{
    int32_t position = position_named(dimensions, BY_REGION, name);
    return &dimensions->lists[BY_REGION].items[position];
}

struct slice *dimensions_stage(struct dimensions *dimensions, int64_t stage)
{
    int32_t position = position_of_stage(dimensions, stage);
    return position == NO_SLICE ? NULL : &dimensions->lists[BY_STAGE].items[position];
}

static size_t count_used(const struct slice_list *list)
{
    size_t used = 0;
    for (size_t i = 0; i < list->count; i++)
        used += list->items[i].cell_count > 0;
    return used;
}

bool dimensions_is_worth_showing(const struct dimensions *dimensions, enum dimension dimension)
{
    const struct slice_list *list = &dimensions->lists[dimension];
    if (dimension == BY_CACHE)
        return list->items[CACHE_HIT].cell_count > 0;
    if (dimension == BY_BACKEND)
        return dimensions->backends_are_informative && count_used(list) > 1;
    if (dimension == BY_TURN_RANGE) {
        size_t turns = dimensions->lists[BY_TURN].count;
        return count_used(list) > 1 && (turns == 0 || turns > MOST_TURNS_IN_A_TABLE);
    }
    if (dimension == BY_TURN || dimension == BY_LENGTH)
        return count_used(list) > 1;
    return dimension == BY_REGION || list->count > 0;
}

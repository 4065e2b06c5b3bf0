#include "coordinator/statistics/slices.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/memory.h"

enum dimension {
    BY_REGION,
    BY_STAGE,
    BY_PART,
    BY_TURN,
    BY_CACHE,
    DIMENSION_COUNT,
};

static const char *const DIMENSION_KEYS[] = {"regions", "stages", "parts", "turns", "cache"};

struct slice {
    char name[NAME_BYTES];
    struct group group;
    struct samples *rule_samples; /* one for each rule, in a region */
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
    *slice = (struct slice){.rule_samples = memory_new(slices->rule_count, sizeof(struct samples))};
    text_clean(slice->name, sizeof slice->name, name);
    return slice;
}

static struct slice *slice_numbered(struct slices *slices, enum dimension dimension, int64_t number)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%lld", (long long)number);
    return slice_named(slices, dimension, name);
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
                samples_fini(&list->items[i].rule_samples[rule]);
            free(list->items[i].rule_samples);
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

static void add_to_group(struct group *group, const struct record *record, struct window measured)
{
    if (record->warmup != 1)
        group_add(group, record);
    group_add_delivery(group, record, measured);
}

/* A request belongs to the stage that it was due in, but its tokens to when they came. */
static void add_to_stages(struct slices *slices, const struct record *record,
                          struct window measured)
{
    struct slice_list *list = &slices->lists[BY_STAGE];
    int64_t from_us = measured.from_us;
    for (size_t stage = 0; stage < list->count; stage++) {
        int64_t to_us = from_us + slices->plan->stages[stage].duration_ns / MICROSECOND_NS;
        if (record->stage == (int64_t)stage + 1)
            group_add(&list->items[stage].group, record);
        group_add_delivery(&list->items[stage].group, record,
                           (struct window){from_us, least(to_us, measured.to_us)});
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

void slices_add_record(struct slices *slices, const struct record *record, struct window measured)
{
    struct slice *region = slice_named(slices, BY_REGION, record->region);
    add_to_group(&slices->all, record, measured);
    add_to_group(&region->group, record, measured);
    for (size_t rule = 0; record->warmup != 1 && rule < slices->rule_count; rule++)
        slo_observe(&slices->rules[rule], &region->rule_samples[rule], record,
                    slices->plan->open_loop);
    add_to_stages(slices, record, measured);
    if (record->part[0])
        add_to_group(&slice_named(slices, BY_PART, record->part)->group, record, measured);
    if (slices->has_turns && record->turn >= 1 && record->turn <= MAX_TURNS) {
        /* Made in order, whichever turn's record comes first. */
        for (size_t turn = slices->lists[BY_TURN].count + 1; turn < (size_t)record->turn; turn++)
            slice_numbered(slices, BY_TURN, (int64_t)turn);
        add_to_group(&slice_numbered(slices, BY_TURN, record->turn)->group, record, measured);
    }
    if (record->input_tokens != UNKNOWN)
        add_to_group(&slice_named(slices, BY_CACHE, cache_outcome(record))->group, record,
                     measured);
}

void slices_add_unsent(struct slices *slices, const char *region, int64_t stage, int64_t count)
{
    slices->all.unsent += count;
    slice_named(slices, BY_REGION, region)->group.unsent += count;
    if (stage >= 1 && (size_t)stage <= slices->lists[BY_STAGE].count)
        slices->lists[BY_STAGE].items[stage - 1].group.unsent += count;
}

static void judge_region(const struct slices *slices, struct slice *region, const json_t *fields,
                         json_t *verdicts)
{
    for (size_t i = 0; i < slices->rule_count; i++) {
        const struct slo_rule *rule = &slices->rules[i];
        struct slo_verdict verdict =
            slo_judge(rule, &region->rule_samples[i], &region->group, fields);
        json_t *entry =
            json_pack("{ss ss ss sn ss sb}", "rule", rule->text, "target", slices->target->name,
                      "region", region->name, "value", "unit", slo_unit(rule), "met", verdict.met);
        field_set_number(entry, "value", rounded_to_thousandths(verdict.value));
        json_array_append_new(verdicts, entry);
    }
}

static bool is_worth_showing(const struct slices *slices, enum dimension dimension)
{
    const struct slice_list *list = &slices->lists[dimension];
    if (dimension == BY_CACHE)
        return list->items[0].group.requests > 0;
    return dimension == BY_REGION || list->count > (dimension == BY_TURN ? 1 : 0);
}

json_t *slices_to_json(struct slices *slices, json_t *verdicts)
{
    const struct price *price = slices->target->priced ? &slices->target->price : NULL;
    json_t *result = json_pack("{so}", "all", group_to_json(&slices->all, slices->timed, price));
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        if (!is_worth_showing(slices, dimension))
            continue;
        json_t *groups = field_object(result, DIMENSION_KEYS[dimension]);
        for (size_t i = 0; i < slices->lists[dimension].count; i++) {
            struct slice *slice = &slices->lists[dimension].items[i];
            json_t *fields = group_to_json(&slice->group, slices->timed, price);
            if (dimension == BY_REGION)
                judge_region(slices, slice, fields, verdicts);
            json_object_set_new(groups, slice->name, fields);
        }
    }
    return result;
}

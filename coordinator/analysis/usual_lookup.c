#include "coordinator/analysis/usual_lookup.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/aggregate.h"
#include "coordinator/analysis/run_description.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/usual.h"
#include "coordinator/analysis/usual_likeness.h"
#include "coordinator/spec/keys.h"
#include "coordinator/store/runs.h"

/* No further run of a day is tried after either of these, which bounds the cost of a report. */
enum {
    MOST_RUNS_TRIED_A_DAY = 4 * USUAL_RUNS_A_DAY,
    MOST_RECORDS_READ_A_DAY = 20 * 1000,
};

/* A run in which more requests failed, or were never sent, says nothing of the usual. */
static const double MOST_MISSED_PERCENT = 10;

struct lookup {
    sqlite3 *database;
    const struct summary *present;
    const GArray *entries;
    struct usual_past *pasts; /* one for each entry */
    json_t *whole_run_rules;  /* the texts of the present rules, without their `every` */

    int days_ago; /* of the day being read */
    int64_t records_read;
};

static bool went_well(const struct summary *earlier, const struct usual_entry *entry)
{
    for (size_t i = 0; i < earlier->agent_count; i++) {
        const struct agent_summary *agent = &earlier->agents[i];
        if (text_equals(agent->region, entry->region) && agent->state != AGENT_DONE)
            return false;
    }
    const struct group_summary *region = summary_find_region(earlier, entry->target, entry->region);
    return region && region->outages.count == 0 &&
           requests_missed_percent(&region->requests) <= MOST_MISSED_PERCENT;
}

/* NAN if the run does not count there. */
static double value_in(const struct lookup *lookup, const struct summary *earlier,
                       const struct usual_entry *entry)
{
    if (!went_well(earlier, entry) ||
        !likeness_of_targets(&lookup->present->run, &earlier->run, entry->target))
        return NAN;
    const char *rule =
        json_string_value(json_array_get(lookup->whole_run_rules, (size_t)entry->rule));
    for (size_t i = 0; i < earlier->slo_result_count; i++) {
        const struct slo_result *result = &earlier->slo_results[i];
        if (text_equals(result->region, entry->region) &&
            text_equals(result->target, entry->target) && text_equals(result->rule, rule))
            return result->value;
    }
    return NAN;
}

/* Measures the earlier run by the present rules. One of another workload, or whose plan this
 * version cannot read, is left with no results. */
static bool measure(struct lookup *lookup, struct summary *earlier, const struct stored_run *run,
                    struct error *error)
{
    struct error unreadable;
    run_description_add(earlier, run, WHOLE_RUN);
    json_object_set(earlier->run.plan, "slo", lookup->whole_run_rules);
    if (!likeness_of_workloads(&lookup->present->run, &earlier->run) ||
        !summary_read_plan(earlier, &unreadable))
        return true;
    lookup->records_read += run->measured;
    struct run_events events;
    struct run_source source = {
        .database = lookup->database, .run = run, .events = &events, .window = WHOLE_RUN};
    bool read = run_events_read(&events, lookup->database, run->id, error) &&
                aggregate_records(earlier, &source, error);
    run_events_fini(&events);
    return read;
}

static bool add_values(struct lookup *lookup, const struct stored_run *run, struct error *error)
{
    struct summary *earlier = summary_new();
    bool measured = measure(lookup, earlier, run, error);
    for (guint i = 0; measured && i < lookup->entries->len; i++) {
        const struct usual_entry *entry = &g_array_index(lookup->entries, struct usual_entry, i);
        if (summary_first_agent_in(earlier, entry->region))
            usual_past_add(&lookup->pasts[i], lookup->days_ago, value_in(lookup, earlier, entry));
    }
    summary_free(earlier);
    return measured;
}

/* The steps of a sweep load the server in different ways on purpose. */
static bool add_run(struct lookup *lookup, int64_t id, struct error *error)
{
    char number[NAME_BYTES];
    struct stored_run *run = NULL;
    snprintf(number, sizeof number, "%lld", (long long)id);
    if (runs_find(lookup->database, number, &run, error) != RUN_FOUND)
        return false;
    bool added = run->parent[0] || stored_run_has_steps(run) || add_values(lookup, run, error);
    stored_run_free(run);
    return added;
}

static bool wants_another_run(const struct lookup *lookup, guint tried)
{
    if (tried >= MOST_RUNS_TRIED_A_DAY || lookup->records_read >= MOST_RECORDS_READ_A_DAY)
        return false;
    for (guint i = 0; i < lookup->entries->len; i++) {
        if (usual_past_has_room(&lookup->pasts[i], lookup->days_ago))
            return true;
    }
    return false;
}

static bool add_day(struct lookup *lookup, const struct usual_day *day, struct error *error)
{
    GArray *runs = g_array_new(false, false, sizeof(struct past_run));
    bool added = usual_values_list_runs(runs, lookup->database, lookup->present->run.name,
                                        day->hour.from_us, day->hour.to_us, error);
    usual_sort_runs(runs, day);
    lookup->records_read = 0;
    for (guint i = 0; added && i < runs->len && wants_another_run(lookup, i); i++)
        added = add_run(lookup, g_array_index(runs, struct past_run, i).id, error);
    g_array_unref(runs);
    return added;
}

static void add_entries_of_rule(struct summary *summary, size_t rule)
{
    for (size_t target = 0; target < summary->plan.target_count; target++) {
        for (size_t i = 0; i < summary->agent_count; i++) {
            const struct agent_summary *agent = &summary->agents[i];
            if (agent != summary_first_agent_in(summary, agent->region))
                continue;
            struct usual_entry entry = {.rule = (int64_t)rule};
            text_clean(entry.target, sizeof entry.target, summary->plan.targets[target].name);
            text_clean(entry.region, sizeof entry.region, agent->region);
            g_array_append_val(summary->usuals.entries, entry);
        }
    }
}

static int64_t start_of(const struct summary *summary)
{
    return llround(summary->run.started_at * SECOND_US);
}

static bool work_out(struct summary *summary, sqlite3 *database, const struct slo_rules *rules,
                     const struct zone *zone, struct error *error)
{
    GArray *entries = summary->usuals.entries;
    struct lookup lookup = {.database = database,
                            .present = summary,
                            .entries = entries,
                            .whole_run_rules = json_array()};
    for (size_t i = 0; i < rules->count; i++) {
        const struct slo_rule *rule = &rules->items[i];
        json_array_append_new(lookup.whole_run_rules,
                              json_stringn(rule->text, slo_length_without_period(rule)));
        if (slo_is_against_usual(rule))
            add_entries_of_rule(summary, i);
    }
    lookup.pasts = memory_new(entries->len, sizeof *lookup.pasts);
    bool read = true;
    for (lookup.days_ago = 1; read && lookup.days_ago <= USUAL_DAYS; lookup.days_ago++) {
        struct usual_day day = usual_day_before(zone, start_of(summary), lookup.days_ago);
        read = add_day(&lookup, &day, error);
    }
    for (guint i = 0; i < entries->len; i++)
        g_array_index(entries, struct usual_entry, i).usual = usual_of_past(&lookup.pasts[i]);
    free(lookup.pasts);
    json_decref(lookup.whole_run_rules);
    return read;
}

/* That of the spec's schedule, whose runs keep to its clocks. UTC if it names none, or one that
 * this machine does not know. */
static struct zone *zone_of(const struct run_summary *run)
{
    struct error unused;
    const json_t *schedule = json_object_get(run->spec, key_name(KEY_SCHEDULE));
    struct zone *zone = zone_new(field_text(schedule, key_name(KEY_SCHEDULE_TIMEZONE)), &unused);
    return zone ? zone : zone_new("UTC", &unused);
}

static bool any_is_against_usual(const struct slo_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (slo_is_against_usual(&rules->items[i]))
            return true;
    }
    return false;
}

bool usual_look_up(struct summary *summary, sqlite3 *database, struct error *error)
{
    struct slo_rules rules;
    if (!slo_rules_of_plan(&rules, &summary->plan, error))
        return false;
    if (!any_is_against_usual(&rules))
        return true;
    struct usual_table *usuals = &summary->usuals;
    struct zone *zone = zone_of(&summary->run);
    usuals->hour = usual_hour_of(zone, start_of(summary));
    usuals->timezone = arena_copy_text(&summary->arena, zone_name(zone));
    usuals->entries = g_array_new(false, false, sizeof(struct usual_entry));
    bool found = usual_values_read(usuals->entries, database, summary->run.id, error);
    usuals->is_unsaved = usuals->entries->len == 0;
    if (found && usuals->is_unsaved)
        found = work_out(summary, database, &rules, zone, error);
    zone_free(zone);
    return found;
}

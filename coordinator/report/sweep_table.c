#include "coordinator/report/sweep_table.h"

#include "common/label.h"
#include "coordinator/analysis/verdict_text.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/slo_text.h"

static const enum figure FIGURES[] = {
    FIGURE_FAILED,
    FIGURE_UNSENT,
    FIGURE_REQUEST_RATE,
    FIGURE_GOODPUT,
    FIGURE_OUTPUT_RATE,
    FIGURE_TTFT_P50,
    FIGURE_TTFT_P95,
    FIGURE_TTFT_FROM_DUE_P95,
    FIGURE_TPOT_P50,
    FIGURE_COST_PER_MILLION_OUTPUT,
    FIGURE_COST_PER_MILLION_TOKENS,
    FIGURE_END,
};

/* What one table is about. */
struct place {
    const char *target;
    const char *region; /* NULL for all of them together */
};

static bool includes(struct place place, const char *target, const char *region)
{
    return text_equals(place.target, target) &&
           (!place.region || text_equals(place.region, region));
}

/* NULL if the step lacks it. */
static const struct group_summary *group_of(const struct summary *step, struct place place)
{
    const struct target_summary *target = summary_find_target(step, place.target);
    if (!target)
        return NULL;
    return place.region ? group_list_find(&target->groups[BY_REGION], place.region) : &target->all;
}

static void describe_misses(struct buffer *text, const struct summary *step, struct place place)
{
    GArray *lines = place.region ? slo_text_by_region(step) : slo_text_by_outcome(step);
    for (size_t i = 0; i < lines->len; i++) {
        const struct slo_line *line = &g_array_index(lines, struct slo_line, i);
        const struct slo_result *result = line->result;
        if (line->outcome == RULE_MISSED && includes(place, result->target, result->region))
            buffer_format(text, "%s%s %s", text->length ? ". " : "", result->rule, line->text.text);
    }
    g_array_unref(lines);
}

static void describe_first_cell(struct buffer *text, const struct summary *step, struct place place,
                                enum verdict_status status)
{
    for (size_t i = 0; i < step->verdict.cell_count; i++) {
        const struct verdict_cell *cell = &step->verdict.cells[i];
        if (cell->status == status && includes(place, cell->target, cell->region)) {
            verdict_describe_cell(text, step, cell);
            return;
        }
    }
}

/* The table counts the failures, and this says what they were. */
static void describe_commonest_failure(struct buffer *text, const struct group_summary *group)
{
    const struct failure_cause *commonest = NULL;
    for (size_t i = 0; group && i < group->failures.cause_count; i++) {
        const struct failure_cause *cause = &group->failures.causes[i];
        if (!commonest || cause->count > commonest->count)
            commonest = cause;
    }
    if (commonest)
        buffer_format(text, "%s%s failed: %s [%s]", text->length ? ". " : "",
                      label_count((double)commonest->count).text, commonest->message,
                      commonest->name);
}

static void add_outcome(struct text_table *table, const struct sweep_step *step, struct place place)
{
    const struct summary *summary = step->summary;
    enum verdict_status status = verdict_status_of(&summary->verdict, place.target, place.region);
    if (!step->is_conclusive && status != VERDICT_DOWN) {
        text_table_add_cell(table,
                            (struct table_cell){.text = "cut short", .style = STYLE_WARNING});
        return;
    }
    figure_add_status(table, status,
                      summary->has_slo_rules &&
                          !summary_first_lacking_past(summary, place.target, place.region));
    struct buffer note = {0};
    if (status == VERDICT_MISSED)
        describe_misses(&note, summary, place);
    else if (status != VERDICT_OK)
        describe_first_cell(&note, summary, place, status);
    if (status != VERDICT_DOWN)
        describe_commonest_failure(&note, group_of(summary, place));
    if (note.length > 0)
        text_table_add_note(table, note.data);
    buffer_fini(&note);
}

static void add_step(struct text_table *table, const struct sweep_step *step, struct place place)
{
    struct label text;
    snprintf(text.text, sizeof text.text, "%.10g", step->value);
    text_table_add_row(table, text.text);
    snprintf(text.text, sizeof text.text, "%lld", (long long)step->summary->run.id);
    text_table_add_cell(table, (struct table_cell){.text = text.text});
    figure_add_cells(table, figures_for(step->summary, FIGURES).items,
                     group_of(step->summary, place));
    add_outcome(table, step, place);
}

static const char *make_caption(struct arena *arena, const struct summary *first,
                                struct place place)
{
    const struct target_summary *target = summary_find_target(first, place.target);
    const char *where = place.region ? place.region : "all regions";
    if (target->groups[BY_REGION].count == 1)
        where = target->groups[BY_REGION].items[0].name;
    if (first->target_count > 1)
        return arena_format(arena, "%s / %s (times in ms)", where, place.target);
    return arena_format(arena, "%s (times in ms)", where);
}

struct text_table sweep_table_of(const struct summary *sweep, const char *target,
                                 const char *region)
{
    struct place place = {target, region};
    struct text_table table = {.title = sweep->sweep.parameter};
    table.caption = make_caption(&table.arena, sweep->sweep.steps[0].summary, place);
    text_table_add_column(&table, (struct table_column){.heading = "run"});
    figure_add_columns(&table, figures_for(sweep->sweep.steps[0].summary, FIGURES).items);
    text_table_add_column(&table, (struct table_column){.heading = "verdict"});
    for (size_t i = 0; i < sweep->sweep.step_count; i++)
        add_step(&table, &sweep->sweep.steps[i], place);
    return table;
}

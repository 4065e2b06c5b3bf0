#include "coordinator/report/conversation_tables.h"

#include <math.h>

#include "common/label.h"
#include "common/memory.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/statistics/confidence_interval.h"

static void add_columns(struct text_table *table, const char *const *headings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_table_add_column(table, (struct table_column){.heading = headings[i]});
}

static void start_row(struct text_table *table, const struct summary *summary,
                      const struct target_summary *target, const char *name)
{
    if (summary->target_count > 1)
        name = arena_format(&table->arena, "%s / %s", name, target->name);
    text_table_add_row(table, name);
}

/* Empties the text. */
static void add_note(struct text_table *table, struct buffer *text)
{
    if (text->length > 0)
        text_table_add_note(table, text->data);
    buffer_fini(text);
}

static void start_sentence(struct buffer *text)
{
    buffer_append_text(text, text->length > 0 ? " " : "");
}

/* A row for each region, and one for all if there are several. */
static size_t count_rows(size_t region_count)
{
    return region_count > 1 ? region_count + 1 : region_count;
}

static const struct conversation_group *group_at(const struct conversation_summary *conversations,
                                                 size_t row)
{
    return row < conversations->region_count ? &conversations->regions[row] : &conversations->all;
}

static void describe_left_out(struct buffer *text, const struct conversation_group *group)
{
    if (group->failed > 0) {
        start_sentence(text);
        buffer_append_text(text, "One failed request fails its conversation, and those that "
                                 "waited for it are neither sent nor counted.");
    }
    if (group->completed_from_middle > 0) {
        start_sentence(text);
        buffer_format(text, "Times leave out the %s that completed from a start in the middle.",
                      label_count((double)group->completed_from_middle).text);
    }
    if (group->requests_from_warmup > 0) {
        start_sentence(text);
        buffer_format(
            text, "Those that began in the warm-up are not counted; they made %s of the requests.",
            label_count((double)group->requests_from_warmup).text);
    }
}

static void describe_bias(struct buffer *text, const struct conversation_group *group)
{
    start_sentence(text);
    buffer_format(text,
                  "The completed ones are shorter or quicker than the rest, so their times are too "
                  "low: they had %s requests on average, and all were to have %s.%s",
                  label_value(group->measures[CONVERSATION_REQUESTS].mean).text,
                  label_value(group->mean_planned_requests).text,
                  group->cut_off > group->failed ? " Run for longer." : "");
}

struct text_table conversation_table_of_outcomes(const struct summary *summary)
{
    static const char *const headings[] = {"began", "completed", "failed", "cut off"};
    struct text_table table = {.title = "Conversations"};
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct conversation_summary *conversations = &summary->targets[i].conversations;
        for (size_t row = 0; row < count_rows(conversations->region_count); row++) {
            const struct conversation_group *group = group_at(conversations, row);
            start_row(&table, summary, &summary->targets[i], group->name);
            figure_add_count(&table, group->began);
            figure_add_count(&table, group->completed);
            figure_add_count(&table, group->failed);
            figure_add_count(&table, group->cut_off);
        }
        struct buffer note = {0};
        if (conversations->region_count > 0)
            describe_left_out(&note, &conversations->all);
        add_note(&table, &note);
    }
    return table;
}

static void add_whole_number(struct text_table *table, double value)
{
    if (isnan(value))
        figure_add_value(table, value);
    else
        figure_add_count(table, llround(value));
}

static void add_measures(struct text_table *table, const struct conversation_group *group)
{
    const struct metric_summary *measures = group->measures;
    figure_add_count(table, measures[CONVERSATION_DURATION].count);
    figure_add_percentile(table, &measures[CONVERSATION_DURATION], PERCENTILE_50);
    figure_add_percentile(table, &measures[CONVERSATION_DURATION], PERCENTILE_95);
    figure_add_percentile(table, &measures[CONVERSATION_WAITING], PERCENTILE_50);
    figure_add_percentile(table, &measures[CONVERSATION_WAITING], PERCENTILE_95);
    figure_add_value(table, measures[CONVERSATION_REQUESTS].mean);
    add_whole_number(table, measures[CONVERSATION_INPUT_TOKENS].mean);
    add_whole_number(table, measures[CONVERSATION_OUTPUT_TOKENS].mean);
    struct buffer note = {0};
    if (group->favors_short)
        describe_bias(&note, group);
    add_note(table, &note);
}

struct text_table conversation_table_of_measures(const struct summary *summary)
{
    static const char *const headings[] = {"samples",         "total\np50",      "total\np95",
                                           "waiting\np50",    "waiting\np95",    "mean\nrequests",
                                           "mean\ntokens in", "mean\ntokens out"};
    struct text_table table = {.title = "Completed (s)"};
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct conversation_summary *conversations = &summary->targets[i].conversations;
        for (size_t row = 0; row < count_rows(conversations->region_count); row++) {
            const struct conversation_group *group = group_at(conversations, row);
            if (group->measures[CONVERSATION_DURATION].count == 0)
                continue;
            start_row(&table, summary, &summary->targets[i], group->name);
            add_measures(&table, group);
        }
    }
    return table;
}

struct text_table conversation_table_of_cache_use(const struct summary *summary)
{
    static const char *const headings[] = {"requests", "input\ntokens", "cacheable\n%",
                                           "cached\n%"};
    struct text_table table = {.title = "Prefix cache"};
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct conversation_summary *conversations = &summary->targets[i].conversations;
        size_t region_count = conversations->cache_region_count;
        for (size_t row = 0; row < count_rows(region_count); row++) {
            const struct cache_use *use = row < region_count
                                              ? &conversations->cache_use_by_region[row]
                                              : &conversations->cache_use;
            start_row(&table, summary, &summary->targets[i], use->name);
            figure_add_count(&table, use->requests);
            figure_add_count(&table, use->input_tokens);
            figure_add_value(&table, 100 * use->cacheable_share);
            figure_add_value(&table, 100 * use->cached_share);
        }
        if (region_count > 0 && isnan(conversations->cache_use.cached_share))
            text_table_add_note(&table, "The server reports no cached tokens.");
    }
    return table;
}

static void describe_idle_limits(struct buffer *text, const struct idle_summary *idle)
{
    int64_t unjudged = 0;
    for (size_t i = 0; i < idle->row_count; i++)
        unjudged +=
            isnan(idle->rows[i].cached_share) ? 0 : idle->rows[i].requests - idle->rows[i].judged;
    if (unjudged > 0)
        buffer_format(text,
                      "Hits leave out %s of the requests, whose own history is too short to tell.",
                      label_count((double)unjudged).text);
    if (unjudged > 0 && idle->shared_tokens > 0)
        buffer_format(text, " Conversations or subagents share their first %s tokens.",
                      label_count((double)idle->shared_tokens).text);
    if (idle->one_in > 1) {
        start_sentence(text);
        buffer_format(text, "These are one in %s of the requests, at random.",
                      label_count((double)idle->one_in).text);
    }
}

struct text_table conversation_table_of_idle_times(const struct summary *summary)
{
    static const char *const headings[] = {"ok",      "input\ntokens", "cacheable\n%", "cached\n%",
                                           "hits\n%", "TTFT\np50",     "TTFT\np95"};
    struct text_table table = {.title = "By idle time (ms)"};
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct idle_summary *idle = &summary->targets[i].conversations.idle;
        for (size_t index = 0; index < idle->row_count; index++) {
            const struct idle_row *row = &idle->rows[index];
            start_row(&table, summary, &summary->targets[i], row->name);
            figure_add_count(&table, row->requests);
            add_whole_number(&table, row->mean_input_tokens);
            figure_add_value(&table, 100 * row->cacheable_share);
            figure_add_value(&table, 100 * row->cached_share);
            figure_add_value(&table, 100 * row->hit_share);
            figure_add_percentile(&table, &row->ttft, PERCENTILE_50);
            figure_add_percentile(&table, &row->ttft, PERCENTILE_95);
        }
        struct buffer note = {0};
        if (idle->row_count > 0)
            describe_idle_limits(&note, idle);
        add_note(&table, &note);
    }
    return table;
}

bool conversation_idle_times_matter(const struct summary *summary)
{
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct idle_summary *idle = &summary->targets[i].conversations.idle;
        size_t think_times = 0;
        for (size_t row = 0; row < idle->row_count; row++)
            think_times += idle->rows[row].from_s == idle->rows[row].to_s;
        if (idle->expiry.is_found || think_times > 1)
            return true;
    }
    return false;
}

static void describe_outcomes(struct buffer *text, const struct conversation_group *all)
{
    const struct metric_summary *duration = &all->measures[CONVERSATION_DURATION];
    buffer_format(text, "%s of %s conversations completed",
                  label_count((double)all->completed).text, label_count((double)all->began).text);
    if (all->failed > 0)
        buffer_format(text, ", %s failed", label_count((double)all->failed).text);
    if (all->cut_off > 0)
        buffer_format(text, ", %s cut off", label_count((double)all->cut_off).text);
    if (duration->count >= interval_samples_needed(50) && !all->favors_short)
        buffer_format(
            text, "; p50 %s s in all, and %s s of waiting for the model",
            label_value(duration->percentiles[PERCENTILE_50]).text,
            label_value(all->measures[CONVERSATION_WAITING].percentiles[PERCENTILE_50]).text);
    buffer_append_text(text, ".");
    if (all->favors_short)
        describe_bias(text, all);
    describe_left_out(text, all);
}

static void describe_cache_use(struct buffer *text, const struct target_summary *target)
{
    const struct cache_use *use = &target->conversations.cache_use;
    if (use->requests < target->all.requests.ok)
        buffer_format(text, "in the %s requests where it is known, ",
                      label_count((double)use->requests).text);
    buffer_format(text, "%s%% of the input was cacheable, and ",
                  label_value(100 * use->cacheable_share).text);
    if (isnan(use->cached_share))
        buffer_append_text(text, "the server does not report how much it had");
    else
        buffer_format(text, "the server had %s%%", label_value(100 * use->cached_share).text);
}

static struct buffer *add_entry(struct entry_list *entries, const char *label,
                                const struct summary *summary, const struct target_summary *target)
{
    struct buffer *text = entry_list_add(entries, label);
    if (summary->target_count > 1)
        buffer_format(text, "%s: ", target->name);
    return text;
}

void conversation_totals_describe(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        if (target->conversations.cache_use.cacheable_share > 0)
            describe_cache_use(add_entry(entries, "Cache", summary, target), target);
    }
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        if (target->conversations.has_conversations)
            describe_outcomes(add_entry(entries, "Whole", summary, target),
                              &target->conversations.all);
    }
}

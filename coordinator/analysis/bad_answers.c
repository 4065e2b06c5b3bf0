#include "coordinator/analysis/bad_answers.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "common/label.h"
#include "common/memory.h"

static const char *const FAULTS[CHECK_COUNT] = {
    [CHECK_JSON] = "with broken JSON",
    [CHECK_REPETITION] = "with runaway repetition",
    [CHECK_EXPECT] = "without an expected text",
};

static const char *const NEEDS[CHECK_COUNT] = {
    [CHECK_JSON] = "needs a tool call or structured output that the output limit did not cut off",
    [CHECK_REPETITION] = "is off under output.exact or ignore_eos",
    [CHECK_EXPECT] = "needs a prompt that has one",
};

static void describe_share(struct buffer *text, int64_t part, int64_t whole)
{
    buffer_format(text, "%s (%s%%)", label_count((double)part).text,
                  label_value(percent_of(part, whole)).text);
}

/* Such as "Of 400 checked answers, 12 (3%) were bad: all with broken JSON." */
static void describe_counts(struct buffer *text, const struct request_counts *counts)
{
    buffer_format(text, "Of %s checked answers, ", label_count((double)counts->checked).text);
    describe_share(text, counts->bad, counts->checked);
    buffer_append_text(text, counts->bad == 1 ? " was bad" : " were bad");
    const char *separator = ": ";
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        if (counts->bad_by_check[check] == 0)
            continue;
        buffer_append_text(text, separator);
        if (counts->bad_by_check[check] == counts->bad)
            buffer_append_text(text, counts->bad == 1 ? "one" : "all");
        else
            describe_share(text, counts->bad_by_check[check], counts->checked);
        buffer_format(text, " %s", FAULTS[check]);
        separator = ", ";
    }
    buffer_append_text(text, ".");
}

/* A check that few answers were put to can fail them all, and still make a small share. */
static void describe_partial_checks(struct buffer *text, const struct request_counts *counts)
{
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        int64_t applied = counts->checked_by_check[check];
        int64_t bad = counts->bad_by_check[check];
        if (bad == 0 || applied < bad || applied >= requests_due_for_check(counts, check))
            continue;
        buffer_format(text, " `%s` applied to only %s, and ", CHECK_NAMES[check],
                      label_count((double)applied).text);
        describe_share(text, bad, applied);
        buffer_append_text(text, " of those failed it.");
    }
}

static void describe_level(struct buffer *text, const struct share_at_load *level)
{
    buffer_format(text, "%s of %s at %.6g", label_count((double)level->share.hits).text,
                  label_count((double)level->share.trials).text, level->least_load);
    if (level->most_load > level->least_load)
        buffer_format(text, " to %.6g", level->most_load);
    buffer_format(text, " (%s%%)",
                  label_value(percent_of(level->share.hits, level->share.trials)).text);
}

/* Says nothing if the load did not vary. */
static void describe_growth(struct buffer *text, const struct share_growth *growth,
                            const char *load)
{
    static const char *const openings[] = {
        [GROWTH_TOO_FEW] = "There are too few to tell whether the share grows",
        [GROWTH_NONE] = "The share does not grow",
        [GROWTH_SHOWN] = "The share grows",
    };
    if (growth->verdict == GROWTH_ONE_LOAD)
        return;
    buffer_format(text, " %s with %s: ", openings[growth->verdict], load);
    describe_level(text, &growth->light);
    buffer_append_text(text, ", and ");
    describe_level(text, &growth->heavy);
    buffer_append_text(text, ".");
}

static struct proportion bad_share_of(const struct group_summary *group)
{
    return (struct proportion){group->requests.bad, group->requests.checked};
}

static struct share_at_load level_of_stage(const struct plan *plan, const struct stage *stage,
                                           const struct group_summary *group)
{
    double first = plan->open_loop ? stage->first_rate : (double)stage->first_concurrency;
    double last = plan->open_loop ? stage->rate : (double)stage->concurrency;
    struct proportion share = first + last > 0 ? bad_share_of(group) : (struct proportion){0};
    return (struct share_at_load){fmin(first, last), fmax(first, last), share};
}

static struct share_growth growth_by_stage(const struct evidence *evidence)
{
    const struct group_list *groups = &evidence->target->groups[BY_STAGE];
    const struct plan *plan = evidence->plan;
    if (groups->count < 2 || groups->count != plan->stage_count)
        return (struct share_growth){0};
    struct share_at_load *levels = memory_new(groups->count, sizeof *levels);
    for (size_t i = 0; i < groups->count; i++)
        levels[i] = level_of_stage(plan, &plan->stages[i], &groups->items[i]);
    struct share_growth growth = share_growth_of_levels(
        levels, groups->count, evidence->all->trends.bad_answers.design_effect);
    free(levels);
    return growth;
}

static void describe_example(struct buffer *text, const struct summary *summary, const char *target)
{
    for (size_t i = 0; i < summary->bad_count; i++) {
        if (!text_equals(summary->bad[i].target, target))
            continue;
        buffer_format(text, " `report --request %s` shows the first%s.", summary->bad[i].request_id,
                      summary->plan.capture == CAPTURE_NONE
                          ? "; run with --capture slowest to read such answers"
                          : "");
        return;
    }
}

static void describe_limit_advice(struct buffer *text, const struct request_counts *counts)
{
    if (counts->bad_by_check[CHECK_EXPECT] > 0)
        buffer_append_text(text, " The output limit must leave room for the expected text.");
}

void find_bad_answers(const struct evidence *evidence)
{
    const struct request_counts *counts = &evidence->all->requests;
    if (counts->bad == 0)
        return;
    const struct share_growth *by_in_flight = &evidence->all->trends.bad_answers;
    struct share_growth by_stage = growth_by_stage(evidence);
    struct buffer text = {0};
    describe_counts(&text, counts);
    describe_partial_checks(&text, counts);
    describe_growth(&text, by_in_flight, "the requests in flight");
    describe_growth(&text, &by_stage,
                    evidence->plan->open_loop ? "the stage's rate" : "the stage's concurrency");
    if (by_in_flight->verdict == GROWTH_ONE_LOAD && by_stage.verdict == GROWTH_ONE_LOAD)
        buffer_append_text(&text,
                           " The load hardly varied; a sweep shows whether it is the cause.");
    describe_example(&text, evidence->summary, evidence->target->name);
    describe_limit_advice(&text, counts);
    FIND(evidence, BAD_ANSWERS_FINDING, "%s", text.data);
    buffer_fini(&text);
}

static void describe_needs(struct buffer *text, const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    const struct api *api = agent_api_named(evidence->planned->api);
    if (api && !checks_apply_to(api)) {
        buffer_format(text, " Answers of the %s API are not read as text.", api->name);
        return;
    }
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        if (plan->checks[check])
            buffer_format(text, " `%s` %s.", CHECK_NAMES[check], NEEDS[check]);
    }
    if (evidence->all->symptoms.refused > 0)
        buffer_append_text(text, " Refusals are not checked.");
}

void find_nothing_checked(const struct evidence *evidence)
{
    const struct request_counts *counts = &evidence->all->requests;
    if (!checks_any(evidence->plan->checks) || counts->ok == 0 || counts->checked > 0)
        return;
    struct buffer needs = {0};
    describe_needs(&needs, evidence);
    FIND(evidence, "nothing_checked",
         "No answer could be checked, so the run says nothing about bad answers.%s",
         buffer_text(&needs));
    buffer_fini(&needs);
}

void find_unused_checks(const struct evidence *evidence)
{
    const struct request_counts *counts = &evidence->all->requests;
    struct buffer text = {0};
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        if (evidence->plan->checks[check] && counts->checked_by_check[check] == 0 &&
            requests_due_for_check(counts, check) > 0)
            buffer_format(&text, "%sNo answer was checked for `%s`, which %s.",
                          text.length > 0 ? " " : "", CHECK_NAMES[check], NEEDS[check]);
    }
    if (text.length > 0)
        FIND(evidence, "check_unused", "%s", text.data);
    buffer_fini(&text);
}

/* What one target gave in all of a sweep's steps. */
struct swept_answers {
    struct request_counts counts;
    struct share_at_load *levels;
    size_t level_count;
    double design_effect;            /* the greatest of any step */
    const struct summary *first_bad; /* the first step that had a bad answer */
};

static void add_step(struct swept_answers *swept, const struct sweep_step *step, const char *name)
{
    const struct target_summary *target = summary_find_target(step->summary, name);
    if (!target)
        return;
    const struct group_summary *all = &target->all;
    request_counts_merge(&swept->counts, &all->requests);
    if (step->value > 0)
        swept->levels[swept->level_count++] =
            (struct share_at_load){step->value, step->value, bad_share_of(all)};
    swept->design_effect = fmax(swept->design_effect, all->trends.bad_answers.design_effect);
    if (!swept->first_bad && all->requests.bad > 0)
        swept->first_bad = step->summary;
}

static void find_for_target(struct summary *summary, const char *name)
{
    const struct sweep_summary *sweep = &summary->sweep;
    struct swept_answers swept = {.levels = memory_new(sweep->step_count, sizeof *swept.levels)};
    for (size_t i = 0; i < sweep->step_count; i++)
        add_step(&swept, &sweep->steps[i], name);
    struct share_growth growth =
        share_growth_of_levels(swept.levels, swept.level_count, swept.design_effect);
    free(swept.levels);
    if (!swept.first_bad)
        return;
    struct buffer text = {0};
    describe_counts(&text, &swept.counts);
    describe_partial_checks(&text, &swept.counts);
    describe_growth(&text, &growth, sweep->parameter);
    describe_example(&text, swept.first_bad, name);
    describe_limit_advice(&text, &swept.counts);
    summary_add_finding(summary, BAD_ANSWERS_FINDING, summary->plan.target_count > 1 ? name : NULL,
                        "%s", text.data);
    buffer_fini(&text);
}

void find_bad_answers_in_sweep(struct summary *summary)
{
    for (size_t i = 0; summary->sweep.step_count > 0 && i < summary->plan.target_count; i++)
        find_for_target(summary, summary->plan.targets[i].name);
}

#include "coordinator/analysis/sweep_text.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/sweep_verdict.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"

enum {
    MOST_OTHER_REGIONS_NAMED = 3
};

/* One target's part of the text. */
struct account {
    struct buffer *text;
    const struct summary *sweep;
    const char *target;
    bool names_target;
    size_t passed_count;
    size_t opening_passes; /* the steps before the first that did not pass */
};

static bool has_passed(const struct account *account, size_t step)
{
    return sweep_step_outcome(&account->sweep->sweep.steps[step], account->target) == STEP_PASSED;
}

static const char *separator_before(size_t position, size_t count)
{
    if (position == 0)
        return "";
    return position + 1 == count ? " and " : ", ";
}

static void list_steps(const struct account *account, bool passed)
{
    const struct sweep_summary *sweep = &account->sweep->sweep;
    size_t count = passed ? account->passed_count : sweep->step_count - account->passed_count;
    size_t listed = 0;
    for (size_t i = 0; i < sweep->step_count; i++) {
        if (has_passed(account, i) == passed)
            buffer_format(account->text, "%s%g", separator_before(listed++, count),
                          sweep->steps[i].value);
    }
}

static bool has_failed_everywhere(const struct account *account)
{
    const struct sweep_summary *sweep = &account->sweep->sweep;
    for (size_t i = 0; i < sweep->step_count; i++) {
        if (sweep_step_outcome(&sweep->steps[i], account->target) < STEP_MISSED)
            return false;
    }
    return true;
}

static void describe_subject(const struct account *account, const char *verb)
{
    if (account->names_target)
        buffer_format(account->text, "For %s, the", account->target);
    else
        buffer_append_text(account->text, "The");
    if (account->sweep->has_slo_rules)
        buffer_format(account->text, " SLOs are %smet", verb);
    else
        buffer_format(account->text, " server is %sup", verb);
}

static void describe_passes(const struct account *account)
{
    const struct sweep_summary *sweep = &account->sweep->sweep;
    bool is_unclear = account->passed_count == 0 && !has_failed_everywhere(account);
    describe_subject(account, is_unclear ? "not known to be " : "");
    if (account->passed_count == 0) {
        buffer_format(account->text, " in %s step.", is_unclear ? "any" : "no");
    } else if (account->passed_count == account->opening_passes) {
        buffer_format(account->text, "%s %s %s %g.",
                      account->passed_count == sweep->step_count ? " in every step," : "",
                      account->sweep->has_slo_rules ? "up to" : "as far as", sweep->parameter,
                      sweep->steps[account->passed_count - 1].value);
    } else {
        buffer_format(account->text, " at %s ", sweep->parameter);
        list_steps(account, true);
        buffer_append_text(account->text, ", but not at ");
        list_steps(account, false);
        buffer_append_text(account->text, ".");
    }
}

static bool is_like(const struct verdict_cell *cell, const char *target, enum verdict_status status)
{
    return cell->status == status && text_equals(cell->target, target);
}

/* How far a missed rule's value is from its bound. One with no value is the furthest. */
static double shortfall_of(const struct slo_result *result)
{
    return isnan(result->value) ? INFINITY : fabs(result->value - result->bound);
}

static bool misses_by_more(const struct summary *step, const struct verdict_cell *cell,
                           const struct verdict_cell *other)
{
    const struct slo_result *own = summary_first_unmet(step, cell->target, cell->region);
    const struct slo_result *others = summary_first_unmet(step, other->target, other->region);
    return cell->status == VERDICT_MISSED && text_equals(own->rule, others->rule) &&
           shortfall_of(own) > shortfall_of(others);
}

static const struct verdict_cell *worst_cell_of(const struct summary *step, const char *target)
{
    enum verdict_status status = verdict_status_of(&step->verdict, target, NULL);
    const struct verdict_cell *worst = NULL;
    for (size_t i = 0; i < step->verdict.cell_count; i++) {
        const struct verdict_cell *cell = &step->verdict.cells[i];
        if (is_like(cell, target, status) && (!worst || misses_by_more(step, cell, worst)))
            worst = cell;
    }
    return worst;
}

static void describe_other_regions(struct buffer *text, const struct verdict *verdict,
                                   const struct verdict_cell *named)
{
    static const char *const phrases[] = {
        [VERDICT_NO_DATA] = "There is also none from",
        [VERDICT_MISSED] = "A rule is also missed in",
        [VERDICT_DOWN] = "It is also down in",
    };
    size_t count = 0;
    for (size_t i = 0; i < verdict->cell_count; i++) {
        const struct verdict_cell *cell = &verdict->cells[i];
        if (cell == named || !is_like(cell, named->target, named->status))
            continue;
        count++;
        if (count == 1)
            buffer_format(text, " %s %s", phrases[cell->status], cell->region);
        else if (count <= MOST_OTHER_REGIONS_NAMED)
            buffer_format(text, ", %s", cell->region);
    }
    if (count > MOST_OTHER_REGIONS_NAMED)
        buffer_format(text, " and %zu more", count - MOST_OTHER_REGIONS_NAMED);
    buffer_append_text(text, count > 0 ? "." : "");
}

static void describe_cell(struct buffer *text, const struct summary *step,
                          const struct verdict_cell *cell)
{
    if (cell->status == VERDICT_MISSED) {
        const struct slo_result *result = summary_first_unmet(step, cell->target, cell->region);
        buffer_format(text, "%s is missed in %s", result->rule, cell->region);
        verdict_describe_evidence(text, step, result);
    } else {
        buffer_format(text, "%s %s: ",
                      cell->status == VERDICT_DOWN ? "it is down in" : "there is no data from",
                      cell->region);
        verdict_describe_cause(text, step, cell);
    }
    buffer_append_text(text, text_ends_with(text->data, ".") ? "" : ".");
    describe_other_regions(text, &step->verdict, cell);
}

static void describe_step(const struct account *account, const struct sweep_step *step)
{
    struct buffer *text = account->text;
    const struct summary *summary = step->summary;
    const struct verdict_cell *cell = worst_cell_of(summary, account->target);
    enum step_outcome outcome = sweep_step_outcome(step, account->target);
    bool is_live = stored_run_state_is_live(summary->run.state);
    buffer_append_text(text, " At ");
    if (account->passed_count == 0)
        buffer_format(text, "%s ", account->sweep->sweep.parameter);
    buffer_format(text, "%g, ", step->value);
    if (is_live && outcome <= STEP_NO_DATA) {
        buffer_append_text(text, "the step has not ended.");
    } else if (outcome == STEP_CUT_SHORT) {
        buffer_append_text(text, "the step was cut short.");
    } else if (outcome == STEP_WITHOUT_PAST) {
        buffer_format(text, "there is too little past to judge %s.",
                      summary_first_lacking_past(summary, account->target, NULL)->rule);
    } else if (!cell) {
        buffer_append_text(text, "nothing was measured.");
    } else {
        describe_cell(text, summary, cell);
        if (outcome == STEP_MISSED && !step->is_conclusive)
            buffer_append_text(text,
                               is_live ? " That step has not ended." : " That step was cut short.");
    }
}

static void describe_setbacks(const struct account *account)
{
    const struct sweep_summary *sweep = &account->sweep->sweep;
    enum step_outcome worst = STEP_PASSED;
    for (size_t i = 0; i < sweep->step_count; i++) {
        enum step_outcome outcome = sweep_step_outcome(&sweep->steps[i], account->target);
        if (outcome > worst)
            describe_step(account, &sweep->steps[i]);
        worst = MAX(worst, outcome);
    }
}

static bool has_step_with_more(const struct account *account, double throughput)
{
    const struct sweep_summary *sweep = &account->sweep->sweep;
    for (size_t i = 0; i < sweep->step_count; i++) {
        const struct target_summary *results =
            summary_find_target(sweep->steps[i].summary, account->target);
        if (results && group_throughput(&results->all) > throughput)
            return true;
    }
    return false;
}

static void describe_peak(const struct account *account, const struct sweep_step *best)
{
    const struct group_summary *all = &summary_find_target(best->summary, account->target)->all;
    if (account->names_target)
        buffer_format(account->text, "For %s, throughput", account->target);
    else
        buffer_append_text(account->text, "Throughput");
    buffer_format(account->text, " is highest at %s %g: %s %s", account->sweep->sweep.parameter,
                  best->value, label_value(group_throughput(all)).text, group_throughput_unit(all));
    if (has_step_with_more(account, group_throughput(all)))
        buffer_format(account->text, ", of the steps that ended with at most %d%% errors",
                      BEST_STEP_MOST_ERRORS_PERCENT);
    buffer_append_text(account->text, ".");
}

/* With no SLO, a step passes unless it is down, and the throughput is the news. */
static void describe_target(struct account account)
{
    const struct sweep_step *best = sweep_best_step(account.sweep, account.target);
    for (size_t i = 0; i < account.sweep->sweep.step_count; i++) {
        account.passed_count += has_passed(&account, i);
        account.opening_passes += account.passed_count == i + 1;
    }
    buffer_append_text(account.text, account.text->length > 0 ? " " : "");
    if (best && !account.sweep->has_slo_rules)
        describe_peak(&account, best);
    else
        describe_passes(&account);
    describe_setbacks(&account);
}

void sweep_describe(struct buffer *text, const struct summary *sweep)
{
    const struct summary *first = sweep->sweep.steps[0].summary;
    for (size_t i = 0; i < first->target_count; i++)
        describe_target((struct account){.text = text,
                                         .sweep = sweep,
                                         .target = first->targets[i].name,
                                         .names_target = first->target_count > 1});
}

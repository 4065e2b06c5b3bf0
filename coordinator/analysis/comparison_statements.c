#include "coordinator/analysis/comparison_statements.h"

#include "common/memory.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/analysis/lead_rules.h"

struct writer {
    struct comparison_answer *answer;
    struct arena *arena;
};

#define SAY(writer, label, ...) say((writer), (label), arena_format((writer).arena, __VA_ARGS__))

/* What was said already is not said again. */
static void say(struct writer writer, const char *label, const char *text)
{
    struct comparison_answer *answer = writer.answer;
    for (size_t i = 0; i < answer->statement_count; i++) {
        if (text_equals(answer->statements[i].text, text))
            return;
    }
    answer->statements = arena_grow(writer.arena, answer->statements, answer->statement_count,
                                    sizeof *answer->statements);
    answer->statements[answer->statement_count++] = (struct statement){label, text};
}

static void describe_size(struct buffer *text, const struct figure *figure, double ratio)
{
    if (figure->kind == FIGURE_IS_ERRORS)
        buffer_append_text(text, "fewer");
    else if (ratio >= 2)
        buffer_format(text, "%.1f times the", ratio);
    else if (ratio > 1)
        buffer_format(text, "%.0f%% more", 100 * (ratio - 1));
    else
        buffer_format(text, "%.*f%% lower", ratio < 0.01 ? 1 : 0, 100 * (1 - ratio));
}

/* "31% lower TTFT p50 (90.0 against 130.0 ms)" */
static void describe_lead(struct buffer *text, const struct measurement *own,
                          const struct measurement *other, enum figure_id id)
{
    const struct figure *figure = &FIGURES[id];
    double value = own->figures[id].value;
    double others = other->figures[id].value;
    const char *percent = figure->kind == FIGURE_IS_ERRORS ? "%" : "";
    describe_size(text, figure, value / others);
    buffer_format(text, " %s (%s%s against %s%s", figure->phrase, figure_label(figure, value).text,
                  percent, figure_label(figure, others).text, percent);
    if (figure->kind == FIGURE_IS_LATENCY)
        buffer_append_text(text, " ms");
    if (figure->kind == FIGURE_IS_COST && own->all->currency)
        buffer_format(text, " %s", own->all->currency);
    buffer_append_byte(text, ')');
}

/* Of the two percentiles of a latency, one is enough. */
static enum lead named_lead(const struct side *side, enum figure_id figure)
{
    for (enum figure_id median = 0; median < figure; median++) {
        bool is_its_median = FIGURES[figure].percentile == PERCENTILE_95 &&
                             FIGURES[median].percentile == PERCENTILE_50 &&
                             FIGURES[median].metric == FIGURES[figure].metric;
        if (is_its_median && side->leads[median] >= side->leads[figure])
            return LEAD_NONE;
    }
    return side->leads[figure];
}

/* What decides most comes first. */
static void say_leads(struct writer writer, const char *label, const struct side *side,
                      const struct side *other)
{
    static const enum figure_id order[] = {FIGURE_ERRORS,
                                           FIGURE_OUTPUT_RATE,
                                           FIGURE_OUTPUT_RATE_PER_GPU,
                                           FIGURE_DOCUMENT_RATE,
                                           FIGURE_DOCUMENT_RATE_PER_GPU,
                                           FIGURE_REQUEST_RATE,
                                           FIGURE_COST_PER_MILLION_OUTPUT,
                                           FIGURE_COST_PER_MILLION_TOKENS,
                                           FIGURE_TTFT_P50,
                                           FIGURE_TTFT_P95,
                                           FIGURE_E2E_P50,
                                           FIGURE_E2E_P95,
                                           FIGURE_TPOT_P50,
                                           FIGURE_TPOT_P95};
    struct buffer leads = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        enum lead lead = named_lead(side, order[i]);
        if (lead == LEAD_NONE)
            continue;
        buffer_append_text(&leads, leads.length > 0 ? ", " : "");
        buffer_append_text(&leads, lead == LEAD_APPARENT ? "perhaps " : "");
        describe_lead(&leads, side->alternative->chosen, other->alternative->chosen, order[i]);
    }
    if (leads.length > 0)
        SAY(writer, label, "Against %s, %s has %s.", other->alternative->title,
            side->alternative->title, leads.data);
    buffer_fini(&leads);
}

static void say_ground(struct writer writer, const struct judgement *judgement)
{
    const char *winner = judgement->winner.alternative->title;
    const struct alternative *loser = judgement->loser.alternative;
    bool is_sweep = loser->kind == LOAD_SWEEP;
    if (judgement->ground == GROUND_SLO)
        SAY(writer, "Why", "%s met the SLO, and %s did not%s.", winner, loser->title,
            is_sweep ? " at any step" : "");
    else if (judgement->ground == GROUND_ANSWERS && is_sweep)
        SAY(writer, "Why", "%s has no step in which 99%% of the requests succeeded.", loser->title);
    else if (judgement->ground == GROUND_ANSWERS)
        SAY(writer, "Why", "No request of %s succeeded.", loser->title);
}

static const char *describe_doubt(const struct judgement *judgement, struct arena *arena)
{
    static const char *const texts[] = {
        [DOUBT_NO_INTERVAL] = "the runs are too short or too unsteady to rule out chance",
        [DOUBT_SMALL_LEAD] =
            "a lead of under 10% may be drift between the runs. Measure again, in the other order",
        [DOUBT_UNSTEADY_SPEED] =
            "TPOT drifted within a run, so a lead of under 50% may be drift too. Measure again",
        [DOUBT_CUT_SHORT] = "a run did not go to its end",
        [DOUBT_WORKLOADS] = "the prompts or answers that they asked for differ",
        [DOUBT_REGIONS] = "they were measured from different regions",
        [DOUBT_NO_TOKEN_COUNTS] = "without token counts, its answers may just be shorter",
        [DOUBT_BAD_ANSWERS] = "more of its answers were found to be bad",
        [DOUBT_LOADS] = "they were under different loads. Give them the same, or compare sweeps",
        [DOUBT_SLOS] = "their best steps were chosen under different SLOs",
    };
    const struct alternative *winner = judgement->winner.alternative;
    const char *loser = judgement->loser.alternative->title;
    if (judgement->doubt == DOUBT_NARROW_MISS)
        return arena_format(arena, "%s missed the SLO by under 10%%, which may be chance", loser);
    if (judgement->doubt == DOUBT_LIMIT_NOT_FOUND)
        return arena_format(arena, "%s may do better past its last step", loser);
    if (judgement->doubt == DOUBT_UNTRIED_LOAD)
        return arena_format(arena, "%s was not tried at %s %.10g", loser,
                            winner->summary->sweep.parameter, winner->chosen->step);
    return texts[judgement->doubt];
}

static bool has_apparent_lead(const struct side *side)
{
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        if (named_lead(side, figure) == LEAD_APPARENT)
            return true;
    }
    return false;
}

/* Whether it had anything to say. */
static bool say_doubt(struct writer writer, const struct judgement *judgement)
{
    const char *winner = judgement->winner.alternative->title;
    const char *loser = judgement->loser.alternative->title;
    if (judgement->outcome == OUTCOME_LOOKS_BETTER)
        SAY(writer, "Real", "Not shown for %s against %s: %s.", winner, loser,
            describe_doubt(judgement, writer.arena));
    else if (judgement->outcome == OUTCOME_UNCLEAR)
        SAY(writer, "Real", "Between %s and %s, no lead that would decide it is beyond chance.",
            winner, loser);
    else
        return false;
    return true;
}

/* A plain yes is for an answer in which no pair is in doubt. */
static void say_certainty(struct writer writer, const struct judgement *judgements, size_t count)
{
    bool has_doubt = false;
    bool rests_on_leads = false;
    bool has_perhaps = false;
    bool has_winner = true;
    for (const struct judgement *pair = judgements; pair < judgements + count; pair++) {
        has_doubt |= say_doubt(writer, pair);
        has_winner &= judgement_has_winner(pair);
        rests_on_leads |= pair->outcome != OUTCOME_UNKNOWN && pair->ground == GROUND_FIGURES;
        has_perhaps |= has_apparent_lead(&pair->winner) || has_apparent_lead(&pair->loser);
    }
    if (has_doubt || !rests_on_leads)
        return;
    if (has_perhaps && !has_winner)
        say(writer, "Real", "Not shown for the leads marked \"perhaps\", which have no interval.");
    else
        SAY(writer, "Real", "Yes: the leads named here are beyond the noise within these runs%s.",
            has_perhaps ? ", except those marked \"perhaps\", which have no interval" : "");
}

static void say_failures(struct writer writer, const struct alternative *alternative,
                         const struct alternative *other)
{
    const struct measurement *own = alternative->chosen;
    if (own->all->requests.ok == 0)
        return;
    if (measurement_fails_more(own, other->chosen))
        SAY(writer, "Note",
            "%.3g%% of the requests of %s failed or were never sent, so the latency of the rest "
            "does not count for it.",
            own->figures[FIGURE_ERRORS].value, alternative->title);
    else if (measurement_serves_fewer(own, other->chosen))
        SAY(writer, "Note",
            "The users of %s went unserved for over %d%% of the time, so it cannot win.",
            alternative->title, MOST_LOST_PERCENT);
}

static void say_unlikeness(struct writer writer, const struct alternative *one,
                           const struct alternative *other)
{
    if (!alternatives_share_parameter(one, other))
        SAY(writer, "Note", "%s swept %s and %s swept %s, so only their best steps are compared.",
            one->title, one->summary->sweep.parameter, other->title,
            other->summary->sweep.parameter);
    if (one->step_count > 0 && other->step_count > 0 &&
        !measurements_share_slo(one->steps, other->steps))
        SAY(writer, "Note", "The SLOs of %s and %s differ.", one->title, other->title);
    if (!one->chosen || !other->chosen)
        return;
    say_failures(writer, one, other);
    say_failures(writer, other, one);
    if (one->kind == LOAD_SWEEP && alternatives_share_parameter(one, other) &&
        one->chosen->step != other->chosen->step)
        say(writer, "Note", "Between best steps at different loads, latency decides nothing.");
    if (measurements_mismatch(one->chosen, other->chosen, FIGURE_COST_PER_REQUEST))
        SAY(writer, "Note", "The currencies of %s and %s differ, so their costs are not compared.",
            one->title, other->title);
    if (comparison_throughput_is_offered(one, other))
        say(writer, "Note",
            "At one offered rate, equal throughput shows only that each kept up. To find which can "
            "take more, compare sweeps that go on until the SLO is missed.");
}

void statements_add_judgements(struct comparison_answer *answer, const struct judgement *judgements,
                               size_t count, struct arena *arena)
{
    struct writer writer = {answer, arena};
    for (const struct judgement *pair = judgements; pair < judgements + count; pair++) {
        bool has_winner = judgement_has_winner(pair);
        say_ground(writer, pair);
        say_leads(writer, has_winner ? "Why" : "Ahead", &pair->winner, &pair->loser);
        say_leads(writer, has_winner ? "But" : "Ahead", &pair->loser, &pair->winner);
    }
    say_certainty(writer, judgements, count);
}

/* NULL if it has none. */
static const char *describe_cost(const struct group_summary *all, struct arena *arena)
{
    if (all->sends_documents && !isnan(all->cost_per_million_tokens))
        return arena_format(arena, "%s per million input tokens",
                            label_money(all->cost_per_million_tokens, all->currency).text);
    if (isnan(all->cost_per_million_output))
        return NULL;
    const char *output =
        arena_format(arena, "%s per million output tokens",
                     label_money(all->cost_per_million_output, all->currency).text);
    if (isnan(all->cost_per_million_tokens))
        return output;
    return arena_format(arena, "%s, or %s per million tokens in and out", output,
                        label_money(all->cost_per_million_tokens, all->currency).text);
}

static void say_best_step(struct writer writer, const struct alternative *alternative)
{
    const struct measurement *best = alternative->chosen;
    if (!best) {
        SAY(writer, "Best", "%s: no step went to its end %s.", alternative->title,
            alternative->summary->has_slo_rules ? "and met the SLO" : "with at most 1% failures");
        return;
    }
    const char *cost = describe_cost(best->all, writer.arena);
    SAY(writer, "Best", "%s: %s %.10g, with %s %s%s%s.%s", alternative->title,
        alternative->summary->sweep.parameter, best->step,
        label_value(group_throughput(best->all)).text, group_throughput_unit(best->all),
        cost ? ", at " : "", cost ? cost : "",
        alternative_found_limit(alternative)
            ? ""
            : " That is its last step, so its limit was not found.");
}

static void say_cost(struct writer writer, const struct alternative *alternative)
{
    const char *cost =
        alternative->chosen ? describe_cost(alternative->chosen->all, writer.arena) : NULL;
    if (cost)
        SAY(writer, "Cost", "%s: %s.", alternative->title, cost);
}

static void say_limits(struct writer writer, const struct alternative *alternative)
{
    const struct measurement *chosen = alternative->chosen;
    if (alternative->kind == LOAD_SWEEP && !alternative->summary->has_slo_rules)
        say(writer, "Note",
            "With no SLO, the best step is the one with the most throughput, however slow it is "
            "for each user. Give the sweeps an SLO.");
    if (alternative->kind == PROMPT_SWEEP && !chosen)
        say(writer, "Note", "The sweeps share no prompt length that each measured to its end.");
    if (!chosen)
        return;
    if (alternative->kind == PROMPT_SWEEP)
        SAY(writer, "Note",
            "Each prompt length is another workload, so no step is the best. The answer is for the "
            "longest that the sweeps share, %.10g tokens.",
            chosen->step);
    if (chosen->all->requests.ok == 0)
        SAY(writer, "Note", "No request of %s succeeded.", alternative->title);
    else if (chosen->status == VERDICT_MISSED)
        SAY(writer, "Note", "%s missed its SLO.", alternative->title);
    if (!group_has_output_counts(chosen->all))
        SAY(writer, "Note",
            "The server of %s gave no token counts, so its tokens/s and TPOT count events, and are "
            "not compared.",
            alternative->title);
    if (chosen->summary->agents_were_overloaded)
        SAY(writer, "Note",
            "The agents of %s could not keep up, so its figures may understate the server.",
            alternative->title);
}

static void say_missing_costs(struct writer writer, const struct alternative_set *set)
{
    size_t priced = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct measurement *chosen = set->items[i]->chosen;
        priced += chosen && !isnan(chosen->all->cost_per_million_output);
    }
    for (size_t i = 0; priced > 0 && i < set->count; i++) {
        const struct measurement *chosen = set->items[i]->chosen;
        if (chosen && chosen->all->requests.ok > 0 && isnan(chosen->all->cost_per_million_output))
            SAY(writer, "Note", "The cost of %s is unknown, so it is not compared.",
                set->items[i]->title);
    }
}

void statements_add_alternatives(struct comparison_answer *answer,
                                 const struct alternative_set *set, struct arena *arena)
{
    struct writer writer = {answer, arena};
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i]->kind == LOAD_SWEEP)
            say_best_step(writer, set->items[i]);
        else
            say_cost(writer, set->items[i]);
    }
    say_missing_costs(writer, set);
    for (size_t i = 0; i < set->count; i++)
        say_limits(writer, set->items[i]);
    for (size_t i = 1; i < set->count; i++)
        say_unlikeness(writer, set->items[0], set->items[i]);
}

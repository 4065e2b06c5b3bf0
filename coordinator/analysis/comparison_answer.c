#include "coordinator/analysis/comparison_answer.h"

#include "coordinator/analysis/comparison_judgement.h"
#include "coordinator/analysis/comparison_statements.h"

static const char *const OUTCOME_NAMES[] = {
    [OUTCOME_UNKNOWN] = "unknown",     [OUTCOME_UNCLEAR] = "unclear",
    [OUTCOME_TRADE_OFF] = "trade-off", [OUTCOME_LOOKS_BETTER] = "looks better",
    [OUTCOME_BETTER] = "better",
};

struct overall_result {
    enum outcome outcome;
    bool has_leader; /* one beats every other */
    size_t leader;   /* its index in the set */
};

/* The weakest of its wins, or OUTCOME_UNKNOWN unless it beats every other. */
static enum outcome outcome_against_all(const struct alternative *alternative,
                                        const struct alternative_set *set)
{
    enum outcome weakest = OUTCOME_BETTER;
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] == alternative)
            continue;
        struct judgement judgement = comparison_judge(alternative, set->items[i]);
        if (!judgement_has_winner(&judgement) || judgement.winner.alternative != alternative)
            return OUTCOME_UNKNOWN;
        weakest = MIN(weakest, judgement.outcome);
    }
    return weakest;
}

static bool is_beaten(const struct alternative *alternative, const struct alternative_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        struct judgement judgement = comparison_judge(set->items[i], alternative);
        if (judgement_has_winner(&judgement) && judgement.winner.alternative != alternative)
            return true;
    }
    return false;
}

/* Those that no other beats; all of them if that leaves fewer than two. */
static struct alternative_set front_runners(const struct alternative_set *set)
{
    struct alternative_set front = {0};
    for (size_t i = 0; i < set->count; i++) {
        if (!is_beaten(set->items[i], set))
            front.items[front.count++] = set->items[i];
    }
    return front.count < 2 ? *set : front;
}

static struct overall_result judge_all(const struct alternative_set *set)
{
    struct overall_result result = {.outcome = OUTCOME_UNKNOWN};
    for (size_t i = 0; set->count > 1 && i < set->count; i++) {
        enum outcome outcome = outcome_against_all(set->items[i], set);
        if (outcome != OUTCOME_UNKNOWN)
            return (struct overall_result){.outcome = outcome, .has_leader = true, .leader = i};
    }
    struct alternative_set front = front_runners(set);
    for (size_t i = 1; i < front.count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            enum outcome outcome = comparison_judge(front.items[earlier], front.items[i]).outcome;
            if (outcome <= OUTCOME_TRADE_OFF)
                result.outcome = MAX(result.outcome, outcome);
        }
    }
    return result;
}

/* "a, b and c", without `left_out`, which may be NULL. */
static const char *list_titles(const struct alternative_set *set,
                               const struct alternative *left_out, struct arena *arena)
{
    const char *list = NULL;
    size_t remaining = set->count - (left_out != NULL);
    for (size_t i = 0; i < set->count; i++) {
        const char *title = set->items[i]->title;
        if (left_out && set->items[i]->run == left_out->run)
            continue;
        remaining--;
        list = list ? arena_format(arena, "%s%s%s", list, remaining > 0 ? ", " : " and ", title)
                    : title;
    }
    return list;
}

static bool found_every_limit(const struct alternative_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct alternative *alternative = set->items[i];
        if (alternative->kind == LOAD_SWEEP && alternative->chosen &&
            !alternative_found_limit(alternative))
            return false;
    }
    return true;
}

static const char *describe_result(struct overall_result result, const struct alternative_set *set,
                                   struct arena *arena)
{
    if (set->count == 1)
        return arena_format(arena, "No answer: only %s has this target.", set->items[0]->title);
    if (result.has_leader) {
        const struct alternative *leader = set->items[result.leader];
        const char *others = list_titles(set, leader, arena);
        if (result.outcome == OUTCOME_BETTER)
            return arena_format(arena, "%s is better than %s%s.", leader->title, others,
                                found_every_limit(set) ? "" : " at the loads that were tried");
        return arena_format(arena, "%s looks better than %s, but these runs do not prove it.",
                            leader->title, others);
    }
    struct alternative_set front = front_runners(set);
    const char *titles = list_titles(&front, NULL, arena);
    const char *rest = front.count < set->count ? " The rest look worse." : "";
    if (result.outcome == OUTCOME_TRADE_OFF)
        return arena_format(arena, "It is a trade-off between %s.%s", titles, rest);
    if (result.outcome == OUTCOME_UNCLEAR)
        return arena_format(arena, "No clear difference between %s.%s", titles, rest);
    return arena_format(arena, "No answer: %s cannot be ranked.", titles);
}

static bool gave_more_bad_answers(const struct alternative *one, const struct alternative_set *set)
{
    for (size_t i = 0; one->chosen && i < set->count; i++) {
        const struct measurement *other = set->items[i]->chosen;
        if (other && measurement_has_more_bad_answers(one->chosen, other))
            return true;
    }
    return false;
}

/* The result is about speed and cost, so alone it would pass over garbage. */
static const char *add_bad_answers(const char *text, const struct alternative_set *set,
                                   struct arena *arena)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct alternative *each = set->items[i];
        if (gave_more_bad_answers(each, set))
            text = arena_format(arena, "%s Of the checked answers of %s, %.3g%% were bad.", text,
                                each->title, requests_bad_percent(&each->chosen->all->requests));
    }
    return text;
}

void comparison_add_answer(struct comparison *comparison, const struct alternative_set *set)
{
    struct arena *arena = &comparison->arena;
    struct overall_result result = judge_all(set);
    struct comparison_answer answer = {
        .target = arena_copy_text(arena, set->items[0]->target),
        .outcome = OUTCOME_NAMES[result.outcome],
        .has_winner = result.outcome == OUTCOME_BETTER,
        .winner = (int64_t)set->items[result.leader]->run,
        .text = add_bad_answers(describe_result(result, set, arena), set, arena),
    };
    const struct alternative *reference =
        result.has_leader ? set->items[result.leader] : front_runners(set).items[0];
    struct judgement judgements[MAX_COMPARED_RUNS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] != reference)
            judgements[count++] = comparison_judge(reference, set->items[i]);
    }
    statements_add_judgements(&answer, judgements, count, arena);
    statements_add_alternatives(&answer, set, arena);
    comparison->answers =
        arena_grow(arena, comparison->answers, comparison->answer_count, sizeof answer);
    comparison->answers[comparison->answer_count++] = answer;
}

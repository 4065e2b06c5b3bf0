#include "coordinator/analysis/ranking_text.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/lead_rules.h"

/* A winner whose slowest requests are this many times slower than its rival's has that said. */
static const double WORSE_TAIL = 2;

/* Speed or cost, each of which is ranked by two measures. */
struct topic {
    enum ranking_measure measures[2];
    const char *name;
    const char *better; /* of two */
    const char *best;
};

static const struct topic SPEED = {
    {RANK_BY_TTFT, RANK_BY_TOKENS_PER_S}, "speed", "faster", "fastest"};
static const struct topic COST = {
    {RANK_BY_COST_PER_REQUEST, RANK_BY_COST_PER_MILLION_OUTPUT}, "cost", "cheaper", "cheapest"};

struct measure_words {
    const char *name;
    const char *manner; /* follows "faster" or "cheaper" */
};

/* A sentence that is being written. */
struct sentence {
    struct buffer *text;
    const struct rankings *rankings;
    const struct topic *topic;
    const char *parameter;
    bool has_begun;
};

static struct measure_words words_of(const struct sentence *sentence, enum ranking_measure measure)
{
    static const struct measure_words words[] = {
        [RANK_BY_TTFT] = {"median TTFT", "by median TTFT"},
        [RANK_BY_TOKENS_PER_S] = {"tokens/s per user", "by tokens/s per user"},
        [RANK_BY_COST_PER_REQUEST] = {"cost per request", "per request"},
        [RANK_BY_COST_PER_MILLION_OUTPUT] = {"cost per token", "per million output tokens"},
    };
    static const struct measure_words e2e = {"median E2E", "by median E2E"};
    static const struct measure_words e2e_from_due = {"median E2E from due",
                                                      "by median E2E from due"};
    if (measure == RANK_BY_TTFT && sentence->rankings->sends_documents)
        return sentence->rankings->is_ttft_from_due ? e2e_from_due : e2e;
    if (measure == RANK_BY_TTFT && sentence->rankings->is_ttft_from_due)
        return (struct measure_words){"median TTFT from due", "by median TTFT from due"};
    return words[measure];
}

/* For the words that open a clause. A contender's name keeps its case. */
static void open_clause(struct sentence *sentence, const char *words)
{
    buffer_append_byte(sentence->text, sentence->has_begun ? words[0] : g_ascii_toupper(words[0]));
    buffer_append_text(sentence->text, words + 1);
}

static const char *superlative(const struct sentence *sentence)
{
    return sentence->rankings->ranked_count > 2 ? sentence->topic->best : sentence->topic->better;
}

static void describe_figure(struct sentence *sentence, enum ranking_measure measure,
                            const struct standing *standing, const struct standing *other)
{
    if (sentence->topic == &COST)
        buffer_append_text(sentence->text, label_money(standing->value, standing->currency).text);
    else
        buffer_append_text(sentence->text, label_value_beside(standing->value, other->value).text);
    buffer_append_text(sentence->text, measure == RANK_BY_TTFT ? " ms" : "");
}

/* A median hides requests that stall. */
static void describe_worse_tail(struct sentence *sentence, enum ranking_measure measure)
{
    const struct measure_ranking *ranking = &sentence->rankings->by[measure];
    double own = ranking->leader.tail;
    double rivals = ranking->rival.tail;
    double slowness = measure == RANK_BY_TTFT ? own / rivals : rivals / own;
    const char *unit = measure == RANK_BY_TTFT ? " ms" : "";
    if (slowness >= WORSE_TAIL)
        buffer_format(sentence->text, ", though in the slowest 5%% it loses, %s%s against %s%s",
                      label_value(own).text, unit, label_value(rivals).text, unit);
}

static void describe_lead(struct sentence *sentence, enum ranking_measure measure)
{
    const struct measure_ranking *ranking = &sentence->rankings->by[measure];
    buffer_format(sentence->text, "%s (", words_of(sentence, measure).manner);
    if (ranking->leader.region)
        buffer_format(sentence->text, "in every region; in %s, ", ranking->leader.region);
    describe_figure(sentence, measure, &ranking->leader, &ranking->rival);
    buffer_append_text(sentence->text, " against ");
    describe_figure(sentence, measure, &ranking->rival, &ranking->leader);
    buffer_format(sentence->text, " for %s", ranking->rival.name);
    describe_worse_tail(sentence, measure);
    buffer_append_text(sentence->text, ")");
}

static void describe_disagreement(struct sentence *sentence, const struct measure_ranking *ranking,
                                  const char *subject)
{
    open_clause(sentence, "the regions disagree");
    buffer_format(sentence->text, " on %s: %s is %s ", subject, ranking->leader.name,
                  superlative(sentence));
    if (ranking->leader.region)
        buffer_format(sentence->text, "in %s", ranking->leader.region);
    else
        buffer_append_text(sentence->text, "overall");
    buffer_format(sentence->text, ", and %s in %s", ranking->rival.name, ranking->rival.region);
}

static void describe_obstacle(struct sentence *sentence, const struct measure_ranking *ranking,
                              const char *subject)
{
    const struct standing *leader = &ranking->leader;
    const struct standing *rival = &ranking->rival;
    open_clause(sentence, subject);
    buffer_append_text(sentence->text, " is not ranked, since ");
    if (ranking->outcome == RANKING_NO_PRICE)
        buffer_format(sentence->text, "%s has no price", rival->name);
    else if (ranking->outcome == RANKING_UNKNOWN)
        buffer_format(sentence->text, "it is unknown for %s", rival->name);
    else
        buffer_format(sentence->text, "%s is priced in %s and %s in %s", leader->name,
                      leader->currency ? leader->currency : "no named currency", rival->name,
                      rival->currency ? rival->currency : "no named currency");
}

static void describe_no_winner(struct sentence *sentence, const struct measure_ranking *ranking,
                               const char *subject)
{
    enum ranking_outcome outcome = ranking->outcome;
    bool has_others = sentence->rankings->ranked_count > 2;
    if (outcome == RANKING_VARIES_BY_REGION) {
        describe_disagreement(sentence, ranking, subject);
    } else if (outcome == RANKING_TOO_FEW) {
        open_clause(sentence, "there are too few requests");
        buffer_format(sentence->text, " to tell a difference in %s", subject);
    } else if (outcome == RANKING_UNSTEADY) {
        open_clause(sentence, subject);
        buffer_append_text(sentence->text, " drifted too much to tell a difference");
    } else if (outcome == RANKING_WITHIN_CHANCE || outcome == RANKING_SLIGHT) {
        open_clause(sentence, "the difference");
        buffer_format(sentence->text, " in %s%s is ", subject,
                      has_others ? " between the leaders" : "");
        if (outcome == RANKING_SLIGHT)
            buffer_format(sentence->text, "under %d%%", LEAST_LEAD_PERCENT);
        else
            buffer_append_text(sentence->text, "within chance");
    } else {
        describe_obstacle(sentence, ranking, subject);
    }
}

static void describe_measure(struct sentence *sentence, enum ranking_measure measure)
{
    const struct measure_ranking *ranking = &sentence->rankings->by[measure];
    if (ranking->outcome == RANKING_REAL) {
        buffer_format(sentence->text, "%s is %s ", ranking->leader.name, superlative(sentence));
        describe_lead(sentence, measure);
    } else {
        describe_no_winner(sentence, ranking, words_of(sentence, measure).name);
    }
    sentence->has_begun = true;
}

static bool have_one_reason(const struct measure_ranking *one, const struct measure_ranking *other)
{
    return one->outcome == other->outcome && one->outcome != RANKING_REAL &&
           one->outcome != RANKING_VARIES_BY_REGION;
}

/* A measure that has a winner comes first. */
static void describe_both_measures(struct sentence *sentence)
{
    const enum ranking_measure *measures = sentence->topic->measures;
    const struct measure_ranking *by = sentence->rankings->by;
    bool is_swapped =
        by[measures[0]].outcome != RANKING_REAL && by[measures[1]].outcome == RANKING_REAL;
    enum ranking_measure first = measures[is_swapped];
    enum ranking_measure second = measures[!is_swapped];
    if (have_one_reason(&by[first], &by[second])) {
        describe_no_winner(sentence, &by[first], sentence->topic->name);
        return;
    }
    describe_measure(sentence, first);
    bool has_two_wins = by[second].outcome == RANKING_REAL;
    if (has_two_wins && text_equals(by[first].leader.name, by[second].leader.name)) {
        buffer_append_text(sentence->text, " and ");
        describe_lead(sentence, second);
    } else {
        buffer_append_text(sentence->text, has_two_wins ? ", but " : "; ");
        describe_measure(sentence, second);
    }
}

static void begin_sentence(struct buffer *text)
{
    buffer_append_text(text, text->length > 0 ? " " : "");
}

/* Speeds are compared at one step, and costs at each contender's best. */
static void describe_steps(struct sentence *sentence, const struct measure_ranking *ranking)
{
    if (!sentence->parameter || isnan(ranking->leader.step))
        return;
    if (sentence->topic == &COST)
        buffer_append_text(sentence->text, "At each one's best step, ");
    else
        buffer_format(sentence->text, "At %s %g, ", sentence->parameter, ranking->leader.step);
    sentence->has_begun = true;
}

static void describe_topic(struct sentence sentence)
{
    const struct measure_ranking *first = &sentence.rankings->by[sentence.topic->measures[0]];
    if (!first->rival.name)
        return;
    begin_sentence(sentence.text);
    describe_steps(&sentence, first);
    /* Each topic's second measure goes by output tokens. */
    if (sentence.rankings->sends_documents)
        describe_measure(&sentence, sentence.topic->measures[0]);
    else
        describe_both_measures(&sentence);
    buffer_append_text(sentence.text, ".");
}

static void describe_unranked(struct buffer *text, const struct unranked *unranked)
{
    begin_sentence(text);
    buffer_format(text, "%s is not ranked, since ", unranked->name);
    if (unranked->reason == UNRANKED_FAILURES)
        buffer_format(text, "over %d%% of its requests failed or were never sent.",
                      MOST_LOST_PERCENT);
    else if (unranked->reason == UNRANKED_OUTAGE)
        buffer_format(text, "its users went unserved for over %d%% of the time.",
                      MOST_LOST_PERCENT);
    else if (unranked->reason == UNRANKED_GARBAGE)
        buffer_format(text,
                      "over %d%% of its checked answers had broken JSON or runaway repetition.",
                      MOST_LOST_PERCENT);
    else
        buffer_append_text(text, unranked->reason == UNRANKED_DOWN ? "it was down."
                                                                   : "it has no results.");
}

static bool has_any_success(const struct rankings *rankings)
{
    for (size_t i = 0; i < rankings->unranked_count; i++) {
        enum unranked_reason reason = rankings->unranked[i].reason;
        if (reason != UNRANKED_NO_DATA && reason != UNRANKED_DOWN)
            return true;
    }
    return rankings->ranked_count > 0;
}

void rankings_describe(struct buffer *text, const struct rankings *rankings, const char *parameter)
{
    if (!has_any_success(rankings))
        return;
    describe_topic((struct sentence){text, rankings, &SPEED, parameter, false});
    describe_topic((struct sentence){text, rankings, &COST, parameter, false});
    for (size_t i = 0; i < rankings->unranked_count; i++)
        describe_unranked(text, &rankings->unranked[i]);
}

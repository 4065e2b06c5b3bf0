#include "coordinator/report/ranking_json.h"

#include <math.h>

static const char *const OUTCOME_NAMES[] = {
    [RANKING_NO_RIVAL] = "no_rival",
    [RANKING_REAL] = "real",
    [RANKING_SLIGHT] = "slight",
    [RANKING_WITHIN_CHANCE] = "within_chance",
    [RANKING_TOO_FEW] = "too_few",
    [RANKING_UNSTEADY] = "unsteady",
    [RANKING_VARIES_BY_REGION] = "varies_by_region",
    [RANKING_UNKNOWN] = "unknown",
    [RANKING_NO_PRICE] = "no_price",
    [RANKING_OTHER_CURRENCY] = "other_currency",
    NULL,
};

static const char *const REASON_NAMES[] = {
    [UNRANKED_NO_DATA] = "no_data",   [UNRANKED_DOWN] = "down",
    [UNRANKED_FAILURES] = "failures", [UNRANKED_OUTAGE] = "outage",
    [UNRANKED_GARBAGE] = "garbage",   NULL,
};

/* Returns the value. A name of a later version reads as the first. */
static int map_choice(struct json_mapper *mapper, const char *key, const char *const *names,
                      int value)
{
    const char *name = names[value];
    map_text(mapper, key, &name);
    int index = text_index(names, name);
    return index < 0 ? 0 : index;
}

static void map_standing(struct json_mapper *parent, const char *key, struct standing *standing)
{
    if (map_is_null(parent, key, !standing->name)) {
        *standing = (struct standing){.step = NAN, .value = NAN};
        return;
    }
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "name", &standing->name);
    map_number(&mapper, "value", &standing->value);
    map_optional_text(&mapper, "currency", &standing->currency);
    map_optional_text(&mapper, "region", &standing->region);
    map_optional_number(&mapper, "step", &standing->step);
}

static void map_ranking(struct json_mapper *parent, const char *key,
                        struct measure_ranking *ranking)
{
    struct json_mapper mapper = map_object(parent, key);
    const char *winner = ranking->outcome == RANKING_REAL ? ranking->leader.name : NULL;
    map_text_or_null(&mapper, "winner", &winner);
    ranking->outcome =
        (enum ranking_outcome)map_choice(&mapper, "outcome", OUTCOME_NAMES, (int)ranking->outcome);
    map_standing(&mapper, "leader", &ranking->leader);
    map_standing(&mapper, "rival", &ranking->rival);
    map_number(&mapper, "lead", &ranking->lead);
    map_bounds(&mapper, "lead_ci", &ranking->lead_bounds);
}

static void map_unranked(struct json_mapper *parent, const char *key, struct unranked *unranked)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "name", &unranked->name);
    unranked->reason =
        (enum unranked_reason)map_choice(&mapper, "reason", REASON_NAMES, (int)unranked->reason);
}

void map_rankings(struct json_mapper *parent, struct rankings *rankings)
{
    static const char key[] = "ranking";
    if (!map_is_present(parent, key, true) ||
        map_is_null(parent, key, rankings_are_empty(rankings)))
        return;
    struct json_mapper mapper = map_object(parent, key);
    struct json_mapper faster = map_object(&mapper, "faster");
    rankings->sends_documents = map_is_present(&faster, "e2e", rankings->sends_documents);
    map_ranking(&faster, rankings->sends_documents ? "e2e" : "ttft", &rankings->by[RANK_BY_TTFT]);
    map_ranking(&faster, "tokens_per_s", &rankings->by[RANK_BY_TOKENS_PER_S]);
    struct json_mapper cheaper = map_object(&mapper, "cheaper");
    map_ranking(&cheaper, "per_request", &rankings->by[RANK_BY_COST_PER_REQUEST]);
    map_ranking(&cheaper, "per_million_output", &rankings->by[RANK_BY_COST_PER_MILLION_OUTPUT]);
    map_flag(&mapper, "is_ttft_from_due", &rankings->is_ttft_from_due);
    map_integer(&mapper, "ranked", &rankings->ranked_count);
    MAP_ARRAY(&mapper, "unranked", rankings->unranked, rankings->unranked_count, map_unranked);
}

#include "common/shortlist.h"

#include <assert.h>
#include <string.h>

static_assert(SHORTLIST_PER_CAUSE <= SHORTLIST_BY_TTFT, "a ranking has room for either");

const char *const SHORTLIST_COLUMNS[] = {"warmup",     "status",       "http_status", "due_us",
                                         "start_us",   "lag_us",       "ttft_us",     "e2e_us",
                                         "itl_max_us", "failed_check", NULL};

static bool comes_before(const struct ranked_request *left, const struct ranked_request *right)
{
    if (left->score != right->score)
        return left->score > right->score;
    if (left->start_us != right->start_us)
        return left->start_us < right->start_us;
    return left->due_us < right->due_us;
}

static bool ranking_offer(struct ranking *ranking, size_t places, struct ranked_request request,
                          int64_t score)
{
    request.score = score;
    size_t place = ranking->count;
    while (place > 0 && comes_before(&request, &ranking->places[place - 1]))
        place--;
    if (place == places || score == UNKNOWN)
        return false;
    if (ranking->count < places)
        ranking->count++;
    for (size_t i = ranking->count - 1; i > place; i--)
        ranking->places[i] = ranking->places[i - 1];
    ranking->places[place] = request;
    return true;
}

static bool offer_success(struct shortlist *list, const struct record *record,
                          struct ranked_request request)
{
    int64_t e2e_us = record_judged_us(record, record->e2e_us, list->is_open_loop);
    /* Embeddings and rankings have no first token, so their whole time stands in. */
    int64_t ttft_us = record->ttft_us == UNKNOWN
                          ? e2e_us
                          : record_judged_us(record, record->ttft_us, list->is_open_loop);
    struct ranking *slowest = list->slowest;
    bool placed = ranking_offer(&slowest[SLOW_TO_FIRST_TOKEN], SHORTLIST_BY_TTFT, request, ttft_us);
    placed |= ranking_offer(&slowest[SLOW_END_TO_END], 1, request, e2e_us);
    placed |= ranking_offer(&slowest[SLOW_BETWEEN_TOKENS], 1, request, record->itl_max_us);
    if (record->check[0])
        placed |= ranking_offer(&list->earliest_bad, SHORTLIST_PER_CAUSE, request, 0);
    return placed;
}

/* NULL if the cause is new, and there is no room for it. */
static struct failures_of_cause *cause_of(struct shortlist *list, const struct record *record)
{
    int64_t http_status = record_has_status(record, STATUS_HTTP) ? record->http_status : UNKNOWN;
    for (size_t i = 0; i < list->cause_count; i++) {
        struct failures_of_cause *cause = &list->causes[i];
        if (cause->http_status == http_status && text_equals(cause->status, record->status))
            return cause;
    }
    if (list->cause_count == SHORTLIST_CAUSES)
        return NULL;
    struct failures_of_cause *cause = &list->causes[list->cause_count++];
    memcpy(cause->status, record->status, sizeof cause->status);
    cause->http_status = http_status;
    return cause;
}

bool shortlist_offer(struct shortlist *list, const struct record *record, int64_t ticket)
{
    struct ranked_request request = {
        .start_us = record->start_us, .due_us = record->due_us, .ticket = ticket};
    if (record->warmup == 1)
        return false;
    if (record_has_status(record, STATUS_OK))
        return offer_success(list, record, request);
    struct failures_of_cause *cause = record_failed(record) ? cause_of(list, record) : NULL;
    return cause && ranking_offer(&cause->earliest, SHORTLIST_PER_CAUSE, request, 0);
}

static bool ranking_has(const struct ranking *ranking, int64_t ticket)
{
    for (size_t i = 0; i < ranking->count; i++) {
        if (ranking->places[i].ticket == ticket)
            return true;
    }
    return false;
}

bool shortlist_has(const struct shortlist *list, int64_t ticket)
{
    for (size_t i = 0; i < SLOWNESS_COUNT; i++) {
        if (ranking_has(&list->slowest[i], ticket))
            return true;
    }
    if (ranking_has(&list->earliest_bad, ticket))
        return true;
    for (size_t i = 0; i < list->cause_count; i++) {
        if (ranking_has(&list->causes[i].earliest, ticket))
            return true;
    }
    return false;
}

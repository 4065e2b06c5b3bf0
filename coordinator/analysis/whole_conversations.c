#include "coordinator/analysis/whole_conversations.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/analysis/sample_summary.h"
#include "coordinator/statistics/window.h"

/* The completed conversations are taken to be the short ones if all that began were planned this
 * much longer, or if this share of them was cut off after outlasting nine in ten completed ones. */
static const double LONGER_PLAN_FACTOR = 1.1;
static const double OUTLASTING_SHARE = 0.05;

struct open_conversation {
    struct window *flights; /* one for each request so far */
    size_t flight_count;
    size_t flight_capacity;
    struct window span;
    int64_t input_tokens; /* these two are UNKNOWN once a request lacks its count */
    int64_t output_tokens;
    bool has_first_turn;
    bool has_last_turn;
};

struct totals {
    int64_t began;
    int64_t completed;
    int64_t completed_from_middle;
    int64_t failed;
    int64_t requests_from_warmup;
    double planned_requests;
    struct samples measures[CONVERSATION_MEASURE_COUNT];
    struct samples cut_off_after_s;
};

/* The keys are the conversations' numbers. */
struct whole_conversations {
    GHashTable *open;
    GHashTable *failed; /* these two are sets, since a subagent's request may still come */
    GHashTable *cancelled;
    struct totals totals;
};

static void open_conversation_free(void *argument)
{
    struct open_conversation *conversation = argument;
    free(conversation->flights);
    free(conversation);
}

static void totals_fini(struct totals *totals)
{
    for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++)
        samples_fini(&totals->measures[i]);
    samples_fini(&totals->cut_off_after_s);
}

struct whole_conversations *whole_conversations_new(void)
{
    struct whole_conversations *conversations = memory_new(1, sizeof *conversations);
    conversations->open = g_hash_table_new_full(NULL, NULL, NULL, open_conversation_free);
    conversations->failed = g_hash_table_new(NULL, NULL);
    conversations->cancelled = g_hash_table_new(NULL, NULL);
    return conversations;
}

void whole_conversations_free(struct whole_conversations *conversations)
{
    g_hash_table_unref(conversations->open);
    g_hash_table_unref(conversations->failed);
    g_hash_table_unref(conversations->cancelled);
    totals_fini(&conversations->totals);
    free(conversations);
}

static int compare_starts(const void *left, const void *right)
{
    int64_t first = ((const struct window *)left)->from_us;
    int64_t second = ((const struct window *)right)->from_us;
    return (first > second) - (first < second);
}

/* Requests that overlap count once. */
static double waiting_s(struct open_conversation *conversation)
{
    qsort(conversation->flights, conversation->flight_count, sizeof *conversation->flights,
          compare_starts);
    int64_t total_us = 0;
    int64_t covered_us = conversation->span.from_us;
    for (size_t i = 0; i < conversation->flight_count; i++) {
        struct window flight = conversation->flights[i];
        total_us += greatest(0, flight.to_us - greatest(covered_us, flight.from_us));
        covered_us = greatest(covered_us, flight.to_us);
    }
    return (double)total_us / 1e6;
}

static void add_completed(struct totals *totals, struct open_conversation *conversation)
{
    totals->completed++;
    if (!conversation->has_first_turn) {
        totals->completed_from_middle++;
        return;
    }
    const double values[CONVERSATION_MEASURE_COUNT] = {
        [CONVERSATION_DURATION] = window_length_s(conversation->span),
        [CONVERSATION_WAITING] = waiting_s(conversation),
        [CONVERSATION_REQUESTS] = (double)conversation->flight_count,
        [CONVERSATION_INPUT_TOKENS] = (double)conversation->input_tokens,
        [CONVERSATION_OUTPUT_TOKENS] = (double)conversation->output_tokens,
    };
    for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++) {
        if (values[i] != UNKNOWN)
            samples_add(&totals->measures[i], values[i], UNTIMED);
    }
}

static int64_t sum_if_known(int64_t sum, int64_t count)
{
    return sum == UNKNOWN || count == UNKNOWN ? UNKNOWN : sum + count;
}

static void add_request(struct open_conversation *conversation, const struct record *record)
{
    struct window flight = {record->start_us, record_end_us(record)};
    if (conversation->flight_count == 0)
        conversation->span = flight;
    conversation->span.from_us = least(conversation->span.from_us, flight.from_us);
    conversation->span.to_us = greatest(conversation->span.to_us, flight.to_us);
    conversation->flights = memory_grow(conversation->flights, &conversation->flight_capacity,
                                        conversation->flight_count + 1, sizeof flight);
    conversation->flights[conversation->flight_count++] = flight;
    conversation->input_tokens = sum_if_known(conversation->input_tokens, record->input_tokens);
    conversation->output_tokens = sum_if_known(conversation->output_tokens, record->output_tokens);
    conversation->has_first_turn |= record->turn == 1;
    conversation->has_last_turn |= record->turn == record->conversation_requests;
}

static struct open_conversation *find_or_begin(struct whole_conversations *conversations, void *key,
                                               const struct record *record)
{
    struct open_conversation *conversation = g_hash_table_lookup(conversations->open, key);
    if (conversation)
        return conversation;
    conversation = memory_new(1, sizeof *conversation);
    g_hash_table_insert(conversations->open, key, conversation);
    conversations->totals.began++;
    conversations->totals.planned_requests += (double)record->conversation_requests;
    return conversation;
}

static void add_to_open(struct whole_conversations *conversations, void *key,
                        const struct record *record)
{
    struct open_conversation *conversation = find_or_begin(conversations, key, record);
    add_request(conversation, record);
    if (record_failed(record))
        g_hash_table_add(conversations->failed, key);
    else if (record_has_status(record, STATUS_CANCELLED))
        g_hash_table_add(conversations->cancelled, key);
    else if ((int64_t)conversation->flight_count >= record->conversation_requests)
        add_completed(&conversations->totals, conversation);
    else
        return;
    g_hash_table_remove(conversations->open, key);
}

void whole_conversations_add(struct whole_conversations *conversations, const struct record *record)
{
    if (record->conversation == UNKNOWN) {
        conversations->totals.requests_from_warmup++;
        return;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): so an ended conversation takes a few bytes */
    void *key = GSIZE_TO_POINTER(record->conversation);
    bool has_ended = g_hash_table_contains(conversations->failed, key) ||
                     g_hash_table_contains(conversations->cancelled, key);
    if (!has_ended)
        add_to_open(conversations, key, record);
    else if (record_failed(record))
        g_hash_table_add(conversations->failed, key);
}

/* How many requests a conversation skipped is not known, so without its first it goes by its last.
 */
static void finish_open(void *key, void *value, void *argument)
{
    (void)key;
    struct open_conversation *conversation = value;
    struct totals *totals = argument;
    if (conversation->has_last_turn && !conversation->has_first_turn)
        add_completed(totals, conversation);
    else
        samples_add(&totals->cut_off_after_s, window_length_s(conversation->span), UNTIMED);
}

void whole_conversations_finish(struct whole_conversations *conversations)
{
    g_hash_table_foreach(conversations->open, finish_open, &conversations->totals);
    conversations->totals.failed = g_hash_table_size(conversations->failed);
}

static void totals_merge(struct totals *totals, struct totals *other)
{
    totals->began += other->began;
    totals->completed += other->completed;
    totals->completed_from_middle += other->completed_from_middle;
    totals->failed += other->failed;
    totals->requests_from_warmup += other->requests_from_warmup;
    totals->planned_requests += other->planned_requests;
    for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++)
        samples_add_all(&totals->measures[i], &other->measures[i]);
    samples_add_all(&totals->cut_off_after_s, &other->cut_off_after_s);
}

static bool favors_short(const struct conversation_group *group, struct samples *cut_off_after_s)
{
    if (group->mean_planned_requests >
        LONGER_PLAN_FACTOR * group->measures[CONVERSATION_REQUESTS].mean)
        return true;
    int64_t many = (int64_t)ceil(OUTLASTING_SHARE * (double)group->began);
    int64_t rank = (int64_t)cut_off_after_s->count - many + 1;
    return many > 0 && rank >= 1 &&
           samples_value_at(cut_off_after_s, rank) >
               group->measures[CONVERSATION_DURATION].percentiles[PERCENTILE_90];
}

struct conversation_group whole_conversations_summarize(struct whole_conversations *const *parts,
                                                        size_t count)
{
    struct totals totals = {0};
    for (size_t i = 0; i < count; i++)
        totals_merge(&totals, &parts[i]->totals);
    struct conversation_group group = {
        .began = totals.began,
        .completed = totals.completed,
        .failed = totals.failed,
        .cut_off = totals.began - totals.completed - totals.failed,
        .completed_from_middle = totals.completed_from_middle,
        .requests_from_warmup = totals.requests_from_warmup,
        .mean_planned_requests = reported_figure(totals.planned_requests / (double)totals.began),
    };
    for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++)
        group.measures[i] = sample_summary_of(&totals.measures[i]);
    group.favors_short = favors_short(&group, &totals.cut_off_after_s);
    totals_fini(&totals);
    return group;
}

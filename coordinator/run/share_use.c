#include "coordinator/run/share_use.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/plan/sequence.h"

/* Covers the difference between two agents' idea of the run's time, and the drift of a lease. */
static const int64_t CLOCK_MARGIN_NS = 500 * MILLISECOND_NS;

/* With less of a timed run left, a successor would hardly get through its preflight. */
static const int64_t LEAST_TIME_LEFT_NS = SECOND_NS;

/* More conversations than one owner of a share can open. */
static const int64_t CONVERSATIONS_PER_OWNER = INT64_C(100000000000);

static void note_spending(struct share_use *use, double tokens, double cost)
{
    use->has_reported_spending = true;
    use->most_tokens = tokens;
    use->most_cost = cost;
}

static void note_first_measured(struct share_use *use, const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        int64_t due_ns =
            least(records->items[i].due_us, MAX_DURATION_NS / MICROSECOND_NS) * MICROSECOND_NS;
        if (records->items[i].conversation == UNKNOWN ||
            strstr(records->items[i].request_id, "-" PRIMING_ID_MARK))
            continue;
        if (!use->has_measured || due_ns < use->measuring_start_ns)
            use->measuring_start_ns = due_ns;
        use->has_measured = true;
    }
}

void share_use_add_batch(struct share_use *use, const struct batch *batch)
{
    const json_t *notes = batch->notes;
    const json_t *ended = fields_find(json_object_get(notes, "events"), "kind", "ended");
    note_first_measured(use, &batch->records);
    if (ended) {
        use->has_stopped = true;
        use->positions = sequence_positions_from_json(json_object_get(ended, "positions"));
        note_spending(use, field_number(ended, "spent_tokens"), field_number(ended, "spent_cost"));
    } else if (field_is_set(notes, "most_tokens")) {
        note_spending(use, field_number(notes, "most_tokens"), field_number(notes, "most_cost"));
    }
}

static bool may_have_sent_load(const struct vacancy *vacancy)
{
    return vacancy->state->was_ordered_to_go;
}

static bool may_still_send(const struct vacancy *vacancy, int64_t now_ns)
{
    int64_t lease_end_ns = vacancy->state->renewed_ns + vacancy->plan->lease_ns + CLOCK_MARGIN_NS;
    return may_have_sent_load(vacancy) && !vacancy->use->has_stopped && now_ns < lease_end_ns;
}

static bool is_timed(const struct vacancy *vacancy)
{
    return vacancy->run->timing.length_ns > 0;
}

/* Where it would have gone on; none if that is not known. */
static struct sequence_positions positions_of(const struct vacancy *vacancy)
{
    const struct takeover *own = &vacancy->participant->takeover;
    if (may_have_sent_load(vacancy))
        return vacancy->use->positions;
    if (takeover_is_set(own))
        return own->positions;
    struct sequence_positions first = {.count = vacancy->plan->target_count};
    for (size_t i = 0; i < first.count; i++)
        first.items[i].warmup = true;
    return first;
}

static bool has_budget(const struct share *share)
{
    return share->token_budget > 0 || share->cost_budget > 0;
}

static bool is_used_up(double budget, double spent)
{
    return budget > 0 && spent >= budget;
}

static enum takeover_obstacle find_obstacle_in_budget(const struct vacancy *vacancy)
{
    const struct share *share = &vacancy->participant->share;
    const struct share_use *use = vacancy->use;
    if (!has_budget(share) || vacancy->state->loss == LOSS_SAID_GOODBYE)
        return OBSTACLE_NONE;
    if (!use->has_stopped || !use->has_reported_spending)
        return OBSTACLE_SPENDING_UNKNOWN;
    bool is_spent = is_used_up(share->token_budget, use->most_tokens) ||
                    is_used_up(share->cost_budget, use->most_cost);
    return is_spent ? OBSTACLE_NOTHING_LEFT : OBSTACLE_NONE;
}

enum takeover_obstacle vacancy_find_obstacle(const struct vacancy *vacancy, int64_t now_ns)
{
    const struct run_state *run = vacancy->run;
    if (run->has_started && is_timed(vacancy) &&
        now_ns + LEAST_TIME_LEFT_NS > run->start_ns + run->timing.length_ns)
        return OBSTACLE_NOTHING_LEFT;
    if (vacancy->participant->share.region_count == 0)
        return OBSTACLE_POSITION_UNKNOWN;
    if (may_still_send(vacancy, now_ns))
        return OBSTACLE_LEASE;
    if (!is_timed(vacancy) && !vacancy->plan->open_loop && positions_of(vacancy).count == 0)
        return OBSTACLE_POSITION_UNKNOWN;
    return find_obstacle_in_budget(vacancy);
}

const char *takeover_obstacle_text(enum takeover_obstacle obstacle)
{
    if (obstacle == OBSTACLE_POSITION_UNKNOWN)
        return "it is not known which of its requests it sent";
    if (obstacle == OBSTACLE_SPENDING_UNKNOWN)
        return "it is not known how much of `limits` it spent, until its spool is delivered";
    return NULL;
}

/* An open loop keeps to its timeline, unless it is a probe, whose few requests all count. */
static bool goes_on_by_position(const struct vacancy *vacancy)
{
    return !is_timed(vacancy) && (!vacancy->plan->open_loop || vacancy->run->timing.is_scheduled);
}

static bool leaves_nothing_out(const struct sequence_positions *positions)
{
    for (size_t i = 0; i < positions->count; i++) {
        if (positions->items[i].may_skip_turns)
            return false;
    }
    return positions->count > 0;
}

static struct takeover plan_takeover(const struct vacancy *vacancy, int64_t number, int64_t now_ns)
{
    const struct run_state *run = vacancy->run;
    const struct takeover *earlier = &vacancy->participant->takeover;
    struct takeover takeover = {0};
    random_id(takeover.source);
    if (goes_on_by_position(vacancy))
        takeover.positions = positions_of(vacancy);
    if (!run->has_started || leaves_nothing_out(&takeover.positions))
        return takeover;
    takeover.from_ns = greatest(0, now_ns - run->start_ns) + CLOCK_MARGIN_NS;
    if (vacancy->plan->open_loop || takeover.positions.count > 0)
        return takeover;
    takeover.first_conversation = number * CONVERSATIONS_PER_OWNER * vacancy->plan->copies;
    takeover.measuring_start_ns = vacancy->use->has_measured && earlier->first_conversation == 0
                                      ? vacancy->use->measuring_start_ns
                                      : earlier->measuring_start_ns;
    return takeover;
}

void vacancy_hand_over(const struct vacancy *vacancy, struct participant *successor, int64_t number,
                       int64_t now_ns)
{
    struct share *share = &successor->share;
    *share = vacancy->participant->share;
    if (share->token_budget > 0)
        share->token_budget -= vacancy->use->most_tokens;
    if (share->cost_budget > 0)
        share->cost_budget -= vacancy->use->most_cost;
    successor->takeover = plan_takeover(vacancy, number, now_ns);
    memcpy(successor->source, successor->takeover.source, sizeof successor->source);
}

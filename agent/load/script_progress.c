#include "agent/load/script_progress.h"

#include <stdlib.h>

#include "agent/load/request_draft.h"
#include "common/memory.h"

/* After a pause as short as this, a long request might not be built in time. */
static const int64_t SHORT_PAUSE_US = 100 * MILLISECOND_NS / MICROSECOND_NS;

/* A request waits for another once for each of these. */
struct wait {
    int64_t follower;
    SLIST_ENTRY(wait) link;
};

struct step {
    SLIST_HEAD(, wait) waits; /* of those that wait for this one */
    int64_t unstarted;        /* of the requests that it waits for */
    int64_t unanswered;
    int64_t due_ns; /* as far as the answers so far say */
    struct request_draft *draft;
    bool is_answered;
    struct earlier_answer answer;
    SLIST_ENTRY(step) released_link;
};

struct script_progress {
    const struct unpacked_script *script;
    int64_t step_count;
    struct step *steps; /* by turn */
    struct wait *waits;
    SLIST_HEAD(, step) released;
};

static int64_t earliest_us(const struct unpacked_script *script, int64_t turn)
{
    const struct scripted_request *request = &script->requests[turn];
    bool waits = request->waits_for.length > 0;
    return waits ? request->earliest_us : greatest(request->earliest_us, request->pause_us);
}

/* Each takes at least a byte. */
static size_t most_waits(const struct unpacked_script *script)
{
    size_t count = 0;
    for (int64_t turn = 0; turn < script->request_count; turn++)
        count += script->requests[turn].waits_for.length;
    return count;
}

/* The first request stands for those that a start in the middle leaves out. Gives the next unused
 * wait. */
static struct wait *link_waits(struct script_progress *progress, int64_t turn, int64_t first_turn,
                               struct wait *wait)
{
    struct span places = progress->script->requests[turn].waits_for;
    struct step *step = &progress->steps[turn];
    for (uint64_t place = 0; span_take_varint(&places, &place); wait++) {
        wait->follower = turn;
        SLIST_INSERT_HEAD(&progress->steps[greatest((int64_t)place, first_turn)].waits, wait, link);
        step->unstarted++;
        step->unanswered++;
    }
    return wait;
}

struct script_progress *script_progress_new(const struct unpacked_script *script,
                                            const struct arrival *arrival, int64_t start_ns)
{
    struct script_progress *progress = memory_new(1, sizeof *progress);
    progress->script = script;
    progress->step_count = arrival->turns;
    progress->steps = memory_new((size_t)arrival->turns, sizeof *progress->steps);
    progress->waits = memory_new(most_waits(script), sizeof *progress->waits);

    int64_t first_us = earliest_us(script, arrival->first_turn);
    struct wait *unused = progress->waits;
    for (int64_t turn = arrival->first_turn + 1; turn < arrival->turns; turn++) {
        struct step *step = &progress->steps[turn];
        step->due_ns =
            start_ns + greatest(0, earliest_us(script, turn) - first_us) * MICROSECOND_NS;
        unused = link_waits(progress, turn, arrival->first_turn, unused);
        if (step->unanswered == 0)
            SLIST_INSERT_HEAD(&progress->released, step, released_link);
    }
    return progress;
}

void script_progress_free(struct script_progress *progress)
{
    if (!progress)
        return;
    for (int64_t turn = 0; turn < progress->step_count; turn++)
        request_draft_free(progress->steps[turn].draft);
    free(progress->steps);
    free(progress->waits);
    free(progress);
}

void script_progress_start_request(struct script_progress *progress, int64_t turn)
{
    const struct wait *wait = NULL;
    SLIST_FOREACH (wait, &progress->steps[turn].waits, link)
        progress->steps[wait->follower].unstarted--;
}

void script_progress_add_answer(struct script_progress *progress, int64_t turn,
                                struct earlier_answer answer, int64_t now_ns)
{
    progress->steps[turn].is_answered = true;
    progress->steps[turn].answer = answer;
    const struct wait *wait = NULL;
    SLIST_FOREACH (wait, &progress->steps[turn].waits, link) {
        struct step *follower = &progress->steps[wait->follower];
        int64_t pause_ns = progress->script->requests[wait->follower].pause_us * MICROSECOND_NS;
        follower->due_ns = greatest(follower->due_ns, greatest(now_ns, answer.ended_ns + pause_ns));
        if (--follower->unanswered == 0)
            SLIST_INSERT_HEAD(&progress->released, follower, released_link);
    }
}

bool script_progress_take(struct script_progress *progress, struct released_request *released)
{
    struct step *step = SLIST_FIRST(&progress->released);
    if (!step)
        return false;
    SLIST_REMOVE_HEAD(&progress->released, released_link);
    *released = (struct released_request){
        .turn = step - progress->steps,
        .due_ns = step->due_ns,
        .draft = step->draft,
    };
    step->draft = NULL;
    return true;
}

bool script_progress_find_imminent(const struct script_progress *progress, int64_t turn,
                                   int64_t by_ns, int64_t *follower)
{
    const struct wait *wait = NULL;
    SLIST_FOREACH (wait, &progress->steps[turn].waits, link) {
        const struct step *step = &progress->steps[wait->follower];
        if (!step->draft && step->unstarted == 0 && step->due_ns <= by_ns &&
            progress->script->requests[wait->follower].pause_us <= SHORT_PAUSE_US) {
            *follower = wait->follower;
            return true;
        }
    }
    return false;
}

void script_progress_keep_draft(struct script_progress *progress, int64_t turn,
                                struct request_draft *draft)
{
    progress->steps[turn].draft = draft;
}

const struct earlier_answer *script_progress_earlier_answer(const struct script_progress *progress,
                                                            int64_t turn)
{
    int64_t continued = progress->script->requests[turn].continues;
    if (continued == CONTINUES_NONE || !progress->steps[continued].is_answered)
        return NULL;
    return &progress->steps[continued].answer;
}

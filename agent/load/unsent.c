#include "agent/load/unsent.h"

#include "agent/load/pacer_queues.h"

void unsent_add(struct unsent *by_stage, const struct planned_request *planned)
{
    if (planned->warmup)
        return;
    struct unsent *unsent = &by_stage[planned->stage];
    if (unsent->count == 0)
        unsent->first_due_ns = planned->due_ns;
    unsent->last_due_ns = planned->due_ns;
    unsent->count++;
}

void pacer_count_unsent(struct pacer *pacer, int64_t until_ns, struct unsent *by_stage)
{
    for (struct planned_request planned; pacer_drop_overdue(pacer, until_ns, &planned);)
        unsent_add(by_stage, &planned);
}

void pacer_count_remaining(struct pacer *pacer, int64_t now_ns, struct unsent *by_stage)
{
    bool closed = !pacer->plan->open_loop;
    struct planned_request planned = {.due_ns = now_ns, .stage = pacer_stage_at(pacer, now_ns)};
    if (closed && pacer->duration_ns > 0) {
        for (size_t i = 0; i < pacer->user_count; i++)
            unsent_add(by_stage, &planned);
        return;
    }
    for (pacer_leave_warmup(pacer); pacer->upcoming.has_arrival; pacer_fetch_upcoming(pacer)) {
        planned.due_ns = closed ? now_ns : pacer->upcoming.arrival.due_ns;
        planned.stage = pacer_stage_at(pacer, planned.due_ns);
        for (int64_t i = 0; i < arrival_request_count(&pacer->upcoming.arrival); i++)
            unsent_add(by_stage, &planned);
    }
}

/* A run goes through these steps:
 *
 *   1. Its rows are written. Only then is each agent sent its share, and the attachment.
 *   2. Each agent does its preflight, and reports in a heartbeat that it is ready.
 *   3. When all are ready, the controller picks the start time and orders ORDER_GO.
 *   4. Batches come in, until every agent has ended or is lost. Meanwhile, an agent whose heartbeat
 *      shows it to be free may take over a share that another has left; it joins at step 1.
 *   5. The run's end is written, and on_end is called.
 *
 * A stop, whatever its cause, only changes the order, and the run still goes through 4 and 5. It
 * skips to 5 if its rows cannot be written, or on run_controller_end_now. */
#include "coordinator/run/controller.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fleet/heartbeat_period.h"
#include "coordinator/run/controller_parts.h"
#include "coordinator/run/run_deadlines.h"
#include "coordinator/run/start_conditions.h"

static const int64_t COMMIT_NS = 200 * MILLISECOND_NS;
static const int64_t TICK_NS = 100 * MILLISECOND_NS;

void controller_note(struct run_controller *controller, const struct reason *text)
{
    if (!controller->store_failed)
        controller->handlers->on_note(controller->owner, text->text);
}

static int64_t since_start_ns(const struct run_state *state, int64_t moment_ns)
{
    return state->has_started ? moment_ns - state->start_ns : 0;
}

/* A resumable run holds back ORDER_GO until its start time is stored. Otherwise a restarted `serve`
 * could find load under way in a run that, by the store, has not started. */
enum run_order controller_order_for_agents(const struct run_controller *controller)
{
    bool awaits_store =
        controller->is_resumable && controller->run_writer.finished < controller->start_write;
    if (awaits_store && controller->state.order == ORDER_GO)
        return ORDER_HOLD;
    return controller->state.order;
}

/* A new order goes out at once, rather than with the reply to each agent's next heartbeat. But one
 * that is not known to have the run is not told to go, so that it can be replaced at once. */
static void announce_new_order(struct run_controller *controller)
{
    const struct run_state *state = &controller->state;
    enum run_order order = controller_order_for_agents(controller);
    if (order == controller->announced_order)
        return;
    if (order >= ORDER_DRAIN && controller->announced_order < ORDER_DRAIN)
        run_writer_save_stop(&controller->run_writer, &state->stop_reason,
                             since_start_ns(state, state->ordered_ns));
    controller->announced_order = order;
    for (size_t i = 0; i < controller->roster->count; i++) {
        struct participant_link *link = link_at(controller, i);
        struct peer *peer = peer_at(controller, i);
        bool has_run =
            link->state->has_job && !run_state_is_silent(state, link->state, clock_monotonic_ns());
        if (peer && participant_is_active(link->state) && (has_run || order > ORDER_GO))
            link_send(peer->link, participant_order(link, &controller->terms, order));
    }
}

void controller_sample_clock(struct run_controller *controller, struct participant_link *link,
                             const struct peer *peer)
{
    link->clock_sampled_ns = clock_monotonic_ns();
    if (peer && peer->status.has_clock)
        run_writer_save_clock(&controller->run_writer, link->participant->identity.name,
                              peer->status.clock_offset_ns, peer->status.clock_error_ns);
}

static void start_scrapers(struct run_controller *controller)
{
    const struct plan *plan = &controller->roster->plan;
    struct scraper_settings settings = {
        .loop = controller->context.loop,
        .run_writer = &controller->run_writer,
        .run_length_ns = controller->state.timing.length_ns,
        .on_note = controller->handlers->on_note,
        .owner = controller->owner,
    };
    for (size_t target = 0; target < plan->target_count; target++)
        controller->scrapers[target] = scraper_new(&settings, &plan->targets[target]);
}

static void stop_scrapers(struct run_controller *controller)
{
    for (size_t target = 0; target < MAX_TARGETS; target++) {
        scraper_free(controller->scrapers[target]);
        controller->scrapers[target] = NULL;
    }
}

/* A scheduled run does not wait for one that is away. */
static bool may_start(const struct run_controller *controller, int64_t now_ns)
{
    /* While writes are held up, so would the order be, and the start would pass. */
    if (!run_state_may_start(&controller->state, now_ns) ||
        (controller->is_resumable && !run_writer_is_idle(&controller->run_writer)))
        return false;
    for (size_t i = 0; !controller->state.timing.is_scheduled && i < controller->roster->count;
         i++) {
        if (!peer_at(controller, i))
            return false;
    }
    return true;
}

/* False if the run is stopped. A scheduled one goes on, as during a model's rolling deploy. */
static bool accept_models(struct run_controller *controller, int64_t now_ns)
{
    struct error error;
    if (check_models_agree(controller->participants.links, controller->roster, &error))
        return true;
    if (controller->state.timing.is_scheduled) {
        struct reason text;
        reason_set(&text, "%s", error.text);
        controller_note(controller, &text);
        return true;
    }
    struct stop_reason reason = stop_reason_format(STOP_CAUSE_MODELS_DIFFER, "%s", error.text);
    run_state_stop(&controller->state, ORDER_CANCEL, reason, now_ns);
    return false;
}

static void start(struct run_controller *controller, int64_t now_ns)
{
    controller->wall_lead_ns = clock_wall_lead_ns();
    int64_t lead_ns = start_lead_ns(controller->context.hub, controller->roster) +
                      (controller->is_resumable ? COMMIT_NS : 0);
    int64_t wall_ns = now_ns + lead_ns + controller->wall_lead_ns;
    /* On a whole millisecond, so that the summary states it exactly. */
    wall_ns -= wall_ns % MILLISECOND_NS;
    run_state_start(&controller->state, wall_ns - controller->wall_lead_ns, now_ns);
    run_writer_save_start(&controller->run_writer, wall_ns);
    controller->start_write = controller->run_writer.submitted;

    start_scrapers(controller);
    for (size_t i = 0; i < controller->roster->count; i++)
        controller_sample_clock(controller, link_at(controller, i), peer_at(controller, i));
}

static void report_loss(struct run_controller *controller, const struct participant_state *lost)
{
    const struct participant_link *link =
        link_at(controller, (size_t)(lost - controller->state.participants));
    /* A resumed run does not know when an agent was last heard before the restart. */
    bool knows_when = !controller->is_resumed || link->has_sent_heartbeat;
    struct lost_agent agent = {
        .source = link->participant->source,
        .detail = loss_cause_text(lost->loss),
        .last_heard_ns = knows_when ? since_start_ns(&controller->state, lost->heard_ns) : NEVER_NS,
        .started = lost->started,
    };
    run_writer_save_loss(&controller->run_writer, &agent);
    struct reason text;
    reason_set(&text, "gave up on agent %s: %s", lost->name, agent.detail);
    controller_note(controller, &text);
}

/* Says once why a share that was left is not handed on. */
static void report_obstacles(struct run_controller *controller, int64_t now_ns)
{
    for (size_t i = 0; controller->state.order <= ORDER_GO && i < controller->roster->count; i++) {
        struct participant_link *link = link_at(controller, i);
        if (!link->state->has_left_share || link->has_noted_obstacle)
            continue;
        const char *why = takeover_obstacle_text(
            participants_find_obstacle(&controller->participants, link, now_ns));
        if (!why)
            continue;
        link->has_noted_obstacle = true;
        struct reason text;
        reason_set(&text, "no agent can take over from %s: %s", link->state->name, why);
        controller_note(controller, &text);
    }
}

static void close_run(struct run_controller *controller)
{
    if (controller->is_closing)
        return;
    controller->is_closing = true;
    stop_scrapers(controller);
    if (controller->is_resumed)
        run_writer_save_inferred_end(&controller->run_writer);
    else
        run_writer_save_end(&controller->run_writer,
                            clock_monotonic_ns() + controller->wall_lead_ns);
}

/* Runs on every tick, and after any event that may call for a new order. */
void controller_advance(void *argument)
{
    struct run_controller *controller = argument;
    struct run_state *state = &controller->state;
    int64_t now_ns = clock_monotonic_ns();
    if (controller->is_closing)
        return;
    if (writer_is_locked_out(controller->context.writer))
        run_state_excuse_all(state, now_ns);
    if (may_start(controller, now_ns) && accept_models(controller, now_ns))
        start(controller, now_ns);
    if (error_limit_has_tripped(&controller->error_limit, now_ns))
        run_state_stop(state, ORDER_DRAIN, stop_reason_for(STOP_CAUSE_ERROR_LIMIT), now_ns);
    for (struct participant_state *lost = run_state_advance(state, now_ns); lost;
         lost = run_state_advance(state, now_ns))
        report_loss(controller, lost);
    report_obstacles(controller, now_ns);
    announce_new_order(controller);
    if (run_state_is_over(state))
        close_run(controller);
}

void controller_on_store_failure(void *argument, const char *failure)
{
    struct run_controller *controller = argument;
    struct stop_reason reason =
        stop_reason_format(STOP_CAUSE_STORE_FAILED, "cannot write to %s", failure);
    if (!controller->store_failed)
        controller->handlers->on_note(controller->owner, reason.text);
    controller->store_failed = true;
    run_state_stop(&controller->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    if (!controller->is_stored)
        close_run(controller);
}

static void on_written(void *argument)
{
    struct run_controller *controller = argument;
    if (controller->run_writer.has_failed)
        controller_on_store_failure(controller, controller->run_writer.failure.text);
    if (controller->run_writer.finished == controller->start_write)
        controller_advance(controller);
    if (!run_writer_is_idle(&controller->run_writer) || controller->has_ended)
        return;
    if (controller->is_closing) {
        controller->has_ended = true;
        controller->handlers->on_end(controller->owner);
    } else if (!controller->is_stored) {
        controller->is_stored = true;
        for (size_t i = 0; i < controller->roster->count; i++)
            controller_send_share(controller, link_at(controller, i), peer_at(controller, i));
    } else if (!controller->state.has_started) {
        controller_advance(controller);
    }
}

static void init_participants(struct run_controller *controller, const struct run_request *request)
{
    struct roster *roster = controller->roster;
    struct run_timing timing = run_deadlines_for(&roster->plan, request);
    /* The agents of a resumed run have yet to dial in. */
    size_t fleet_size = MAX(roster->count, hub_agent_count(controller->context.hub));
    timing.heartbeat_period_ns = heartbeat_period_in_run_ns(fleet_size, timing.lease_ns);
    run_state_init(&controller->state, timing, roster->count, clock_monotonic_ns());
    controller->participants = (struct participants){
        .hub = controller->context.hub,
        .roster = roster,
        .state = &controller->state,
        .run_writer = &controller->run_writer,
        .stores_shares = controller->is_resumable && (timing.length_ns > 0 || !timing.is_scheduled),
    };
    participants_init(&controller->participants);
}

static void resume(struct run_controller *controller, const struct run_request *request)
{
    const struct stored_run *run = request->stored;
    struct roster *roster = controller->roster;
    struct error unused;
    controller->is_stored = true;
    controller->is_resumed = true;
    bool has_access =
        request->spec_is_complete && roster_restore_access(roster, &request->spec, &unused);
    controller->can_send_shares =
        has_access && roster->count > 0 && roster->participants[0].share.region_count > 0;
    controller->state.timing.awaits_successors = controller->can_send_shares;
    roster_restore_state(&controller->state, roster, run, controller->wall_lead_ns,
                         clock_monotonic_ns());
    participants_restore(&controller->participants, run);
    /* A start or a stop that is stored counts as announced, so that it is not written again. */
    if (run->stop_cause != STOP_CAUSE_NONE)
        controller->announced_order = ORDER_CANCEL;
    else if (controller->state.has_started)
        controller->announced_order = ORDER_GO;
    if (controller->announced_order == ORDER_GO)
        start_scrapers(controller);
}

struct run_controller *run_controller_new(const struct run_context *context,
                                          const struct run_setup *setup,
                                          const struct run_controller_handlers *handlers,
                                          void *owner)
{
    const struct run_request *request = setup->request;
    struct run_controller *controller = memory_new(1, sizeof *controller);
    *controller = (struct run_controller){
        .context = *context,
        .terms = {.key = controller->run_writer.key,
                  .plan = &setup->roster->plan,
                  .spec = &request->spec,
                  .state = &controller->state,
                  .keys = setup->keys},
        .roster = setup->roster,
        .handlers = handlers,
        .owner = owner,
        .error_limit = {.limits = &request->spec.limits},
        .tick = timer_new(context->loop, controller_advance, controller),
        .wall_lead_ns = clock_wall_lead_ns(),
        .is_resumable = request->is_served,
        .can_send_shares = true,
    };
    init_participants(controller, request);
    run_writer_init(&controller->run_writer, context->writer, setup->key, on_written, controller);
    if (request->stored) {
        resume(controller, request);
    } else {
        run_request_save(request, &setup->roster->plan, &controller->run_writer);
        participants_save(&controller->participants, request->spec.regions
                                                         ? request->spec.regions
                                                         : request->measured_regions);
    }
    controller_observe_hub(controller);
    timer_repeat(controller->tick, TICK_NS);
    return controller;
}

void run_controller_free(struct run_controller *controller)
{
    if (!controller)
        return;
    hub_stop_observing(controller->context.hub, controller);
    stop_scrapers(controller);
    participants_fini(&controller->participants);
    run_writer_fini(&controller->run_writer);
    run_state_fini(&controller->state);
    timer_free(controller->tick);
    free(controller);
}

void run_controller_cancel(struct run_controller *controller, struct stop_reason reason)
{
    run_state_stop(&controller->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    controller_advance(controller);
}

void run_controller_end_now(struct run_controller *controller)
{
    writer_stop_waiting(controller->context.writer);
    close_run(controller);
}

void run_controller_send_keys(struct run_controller *controller)
{
    for (size_t i = 0; i < controller->roster->count; i++) {
        struct peer *peer = peer_at(controller, i);
        if (peer)
            participant_send_keys(link_at(controller, i), &controller->terms, peer, NULL);
    }
}

void run_controller_save_key_failure(struct run_controller *controller, const char *problem)
{
    if (!controller->is_closing)
        run_writer_save_key_failure(&controller->run_writer, problem,
                                    since_start_ns(&controller->state, clock_monotonic_ns()));
}

void run_controller_mark_sharing(struct run_controller *controller,
                                 const struct run_controller *other)
{
    if (other->is_closing)
        return;
    for (size_t i = 0; i < controller->roster->count; i++) {
        if (roster_index_of_process(other->roster, controller->roster->participants[i].process) >=
            0) {
            run_writer_save_sharing(&controller->run_writer, other->run_writer.key);
            return;
        }
    }
}

const struct run_state *run_controller_state(const struct run_controller *controller)
{
    return &controller->state;
}

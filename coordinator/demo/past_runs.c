#include "coordinator/demo/past_runs.h"

#include "common/json_fields.h"
#include "coordinator/demo/past_captures.h"
#include "coordinator/demo/past_requests.h"
#include "coordinator/fleet/hub.h"
#include "coordinator/run/partition.h"
#include "coordinator/run/resumption.h"
#include "coordinator/sim/generation.h"
#include "coordinator/store/ended_run.h"

/* From a run's creation to its start: its preflight, and the lead that agents are given. */
static const int64_t SETUP_US = SECOND_US;

/* A run while it is being made up. */
struct draft {
    struct plan plan;
    struct candidate candidates[STORY_REGION_COUNT];
    struct ended_agent agents[STORY_REGION_COUNT];
    json_t *readiness;
    struct past_load load;
    struct ended_run run;
};

/* NULL if it had none. */
static const char *agent_of(const struct conditions *conditions, enum story_region_id region,
                            int64_t at_us)
{
    const struct story_departure *departure = &STORY.departure;
    if (region != departure->region ||
        at_us >= conditions_time_us(conditions, departure->absence.to_ago_s))
        return STORY.regions[region].name;
    return conditions_is_during(conditions, departure->absence, at_us) ? NULL : departure->name;
}

static bool divide_load(struct draft *draft, const struct spec *spec, struct error *error)
{
    for (size_t i = 0; i < STORY_REGION_COUNT; i++)
        draft->candidates[i].region = STORY.regions[i].name;
    return partition_make(spec, draft->candidates, STORY_REGION_COUNT, &draft->plan, error);
}

/* What a preflight finds out about the simulator, for each target. */
static json_t *describe_readiness(const struct plan *plan)
{
    json_t *targets = json_array();
    for (size_t i = 0; i < plan->target_count; i++)
        json_array_append_new(targets, json_pack("{ss sf sf}", "model", SIM_MODEL_NAME,
                                                 "tokens_per_word", 1.0, "overhead_tokens", 1.0));
    return targets;
}

static void add_agents(struct draft *draft, const struct conditions *conditions)
{
    draft->readiness = describe_readiness(&draft->plan);
    for (enum story_region_id region = 0; region < STORY_REGION_COUNT; region++) {
        const char *name = agent_of(conditions, region, draft->run.created_at_us);
        draft->load.senders[draft->candidates[region].share.region] =
            (struct past_sender){region, name};
        draft->agents[region] = (struct ended_agent){
            .name = name,
            .region = STORY.regions[region].name,
            .serial = EMBEDDED_SERIAL,
            .zone_name = STORY.regions[region].timezone,
            .readiness = draft->readiness,
        };
    }
    draft->run.agents = draft->agents;
    draft->run.agent_count = STORY_REGION_COUNT;
}

static int64_t length_us(const struct plan *plan, const struct record_list *records)
{
    int64_t last_us = nearest_us(plan_duration_ns(plan));
    for (size_t i = 0; i < records->count; i++)
        last_us = greatest(last_us, record_end_us(&records->items[i]));
    return last_us;
}

static void add_requests(struct draft *draft, const struct simulators *simulators)
{
    struct ended_run *run = &draft->run;
    draft->load.simulators = simulators;
    draft->load.plan = &draft->plan;
    draft->load.run_key = run->key;
    draft->load.started_at_us = run->started_at_us;
    draft->load.share = &draft->candidates[0].share;
    past_requests_make(&run->records, &draft->load);
    run->ended_at_us = run->started_at_us + length_us(&draft->plan, &run->records);
    if (draft->plan.capture != CAPTURE_NONE)
        run->captures = past_captures_make(&run->records);
}

static bool store(struct past_runs *runs, struct ended_run *run, const struct run_request *request,
                  const struct plan *plan, struct error *error)
{
    run->row = (struct new_run){
        .name = field_text(request->spec.plan, "name"),
        .parent = field_text(request->spec.plan, "parent"),
        .spec = request->spec.shown,
        .plan = plan_without_secrets(plan),
        .resume_state = resumption_state_of(request),
    };
    bool stored = ended_runs_add(runs->database, run, error);
    json_decref(run->row.plan);
    json_decref(run->row.resume_state);
    return stored;
}

static bool add_single_run(struct past_runs *runs, const struct run_request *request,
                           const char *key, struct error *error)
{
    /* A run starts on a whole millisecond. */
    int64_t created_at_us = runs->last_ended_us - runs->last_ended_us % 1000;
    struct draft draft = {
        .run = {.key = key,
                .created_at_us = created_at_us,
                .started_at_us = created_at_us + SETUP_US},
    };
    bool stored = divide_load(&draft, &request->spec, error);
    if (stored) {
        add_agents(&draft, runs->simulators->conditions);
        add_requests(&draft, runs->simulators);
        stored = store(runs, &draft.run, request, &draft.plan, error);
        runs->last_ended_us = draft.run.ended_at_us;
    }
    record_list_fini(&draft.run.records);
    json_decref(draft.run.captures);
    json_decref(draft.readiness);
    plan_fini(&draft.plan);
    return stored;
}

static bool add_row_of_sweep(struct past_runs *runs, const struct run_request *request,
                             struct error *error)
{
    struct ended_run run = {.key = request->key, .created_at_us = runs->last_ended_us};
    json_t *document = json_copy(request->spec.plan);
    json_object_set_new(
        document, "sweep",
        json_pack("{ss sb}", "parameter", request->sweep.parameter, "finds_capacity", false));
    struct plan plan = {0};
    bool stored = plan_init(&plan, document, error) && store(runs, &run, request, &plan, error);
    plan_fini(&plan);
    json_decref(document);
    return stored;
}

static bool add_step(struct past_runs *runs, struct run_request *request, size_t step,
                     struct error *error)
{
    struct sweep_position position = {.steps_done = step};
    sweep_steps_fini(&request->sweep);
    spec_fini(&request->spec);
    if (!sweep_steps_resume(&request->sweep, request->submission, position, &request->spec, error))
        return false;
    field_set_text(request->spec.plan, "parent", request->key);
    field_set_number(request->spec.plan, "step", sweep_steps_value(&request->sweep));
    char key[RANDOM_ID_BYTES];
    random_id(key);
    return add_single_run(runs, request, key, error);
}

static bool add_sweep(struct past_runs *runs, struct run_request *request, struct error *error)
{
    size_t step_count = request->sweep.values->len;
    bool stored = add_row_of_sweep(runs, request, error);
    for (size_t step = 0; stored && step < step_count; step++)
        stored = add_step(runs, request, step, error);
    return stored && ended_runs_set_end(runs->database, request->key, runs->last_ended_us, error);
}

bool past_runs_add(struct past_runs *runs, struct run_request *request, int64_t submitted_at_us,
                   struct error *error)
{
    runs->last_ended_us = greatest(runs->last_ended_us, submitted_at_us);
    return request->sweep.parameter ? add_sweep(runs, request, error)
                                    : add_single_run(runs, request, request->key, error);
}

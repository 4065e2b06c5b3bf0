#include "coordinator/demo/past_requests.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/histogram.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/sequence.h"
#include "coordinator/sim/generation.h"

/* What an embedded agent typically measures of itself and of the loopback interface. */
enum {
    LAG_US = 120,
    ROUND_TRIP_US = 15,
    CONNECT_US = 110,
    UPLOAD_US = 40,
    HEADERS_US = 110,
    TIMER_STEP_US = 1000, /* of the simulator, by which a gap between tokens may be off */
};

struct past_request {
    const struct past_sender *sender;
    int64_t index;
    int64_t due_ns; /* these two count from the run's start */
    int64_t arrives_ns;
};

/* One target's server, which takes its requests in the order in which they reach it. */
struct past_server {
    const struct past_load *load;
    size_t target;
    enum story_server_id id;
    int64_t seed; /* by the run's time in the story, so that every demo draws alike */
    struct latency_model model;
    int64_t *slots_free_ns; /* when each is, since the run's start */
};

static int64_t wall_us(const struct past_load *load, int64_t since_start_ns)
{
    return load->started_at_us + nearest_us(since_start_ns);
}

static int compare_arrivals(const void *left, const void *right)
{
    int64_t left_ns = ((const struct past_request *)left)->arrives_ns;
    int64_t right_ns = ((const struct past_request *)right)->arrives_ns;
    return (left_ns > right_ns) - (left_ns < right_ns);
}

/* Each struct past_request, in the order in which it reaches the server. */
static GArray *list_requests(const struct past_load *load, enum story_server_id server)
{
    GArray *requests = g_array_new(false, false, sizeof(struct past_request));
    struct round_robin round_robin = {.share = load->share};
    struct sequence sequence;
    struct arrival arrival;
    sequence_init(&sequence, load->plan, false);
    while (sequence_next(&sequence, &arrival)) {
        const struct past_sender *sender = &load->senders[round_robin_next_region(&round_robin)];
        int64_t delay_ns = conditions_delay_ns(load->simulators->conditions, server, sender->region,
                                               wall_us(load, arrival.due_ns));
        struct past_request request = {
            .sender = sender,
            .index = arrival.first_request,
            .due_ns = arrival.due_ns,
            .arrives_ns = arrival.due_ns + (LAG_US + HEADERS_US) * MICROSECOND_NS + delay_ns,
        };
        if (sender->agent)
            g_array_append_val(requests, request);
    }
    g_array_sort(requests, compare_arrivals);
    return requests;
}

/* As an agent draws it, which leaves the odd indices to the warm-up. */
static int64_t draw_tokens(const struct plan *plan, const json_t *distribution,
                           enum random_purpose purpose, int64_t index)
{
    struct random random = random_for(plan->seed, purpose, 2 * (uint64_t)index);
    return distribution_draw(distribution, &random).tokens;
}

static void describe_request(struct record *record, const struct past_server *server,
                             const struct past_request *request)
{
    const struct plan *plan = server->load->plan;
    snprintf(record->request_id, sizeof record->request_id, "%.*s-%zu-%lld", REQUEST_ID_RUN_BYTES,
             server->load->run_key, server->target, (long long)request->index);
    g_strlcpy(record->region, STORY.regions[request->sender->region].name, sizeof record->region);
    g_strlcpy(record->agent, request->sender->agent, sizeof record->agent);
    g_strlcpy(record->target, plan->targets[server->target].name, sizeof record->target);
    record->stage = (int64_t)sequence_stage_at(plan, request->due_ns) + 1;
    record->conversation = request->index;
    record->turn = 1;
    record->warmup = false;
    record->due_us = nearest_us(request->due_ns);
    record->lag_us = LAG_US;
    record->start_us = record->due_us + record->lag_us;
    record->asked_input_tokens =
        draw_tokens(plan, plan->prompt.tokens, RANDOM_INPUT_LENGTH, request->index);
    record->least_input_tokens = record->asked_input_tokens - 1; /* its words, without the role */
    record->asked_output_tokens =
        draw_tokens(plan, plan->output.tokens, RANDOM_OUTPUT_LENGTH, request->index);
}

static void describe_connection(struct record *record, const struct past_server *server)
{
    record_set_backend(record, simulators_host(server->load->simulators, server->id));
    record->reused = !server->load->plan->targets[server->target].fresh_connections;
    if (!record->reused) {
        record->dns_us = 0;
        record->connect_us = CONNECT_US;
        record->own_setup_us = CONNECT_US - ROUND_TRIP_US;
    }
    record->resends = 0;
    record->upload_us = UPLOAD_US;
    record->headers_us = HEADERS_US;
    record->rtt_us = ROUND_TRIP_US;
}

static void describe_failure(struct record *record)
{
    record_set_status(record, STATUS_HTTP);
    record->http_status = 503;
    g_strlcpy(record->error, SIM_FAILURE_MESSAGE, sizeof record->error);
    record->failed_after_us = greatest(0, record->connect_us) + UPLOAD_US + HEADERS_US;
    record->chunks = 0;
    record->max_events_per_read = 0;
}

static void describe_answer(struct record *record)
{
    record_set_status(record, STATUS_OK);
    record->http_status = 200;
    g_strlcpy(record->finish_reason, "length", sizeof record->finish_reason);
    g_strlcpy(record->model, SIM_MODEL_NAME, sizeof record->model);
    g_strlcpy(record->token_source, "usage", sizeof record->token_source);
    record->refused = false;
    record->input_tokens = record->asked_input_tokens;
    record->output_tokens = record->asked_output_tokens;
    record->cached_tokens = 0;
    record->chunks = record->output_tokens;
    record->max_events_per_read = 1;
}

/* For an answer of more than three tokens. Its gaps are all alike, but that one token comes a step
 * late, or after a stall. */
static void describe_tokens(struct record *record, const struct latency_model *model,
                            const struct request_profile *profile, int64_t batch_size)
{
    int64_t gap_count = record->output_tokens - 1;
    int64_t late_token = profile->stall_after > 0 ? profile->stall_after : gap_count / 2;
    int64_t gap_us =
        nearest_us(latency_model_gap_ns(model, profile, record->output_tokens, batch_size));
    int64_t late_gap_us = nearest_us(latency_model_gap_ns(model, profile, late_token, batch_size));
    record->itl_max_us = late_gap_us + TIMER_STEP_US;
    record->itl_max_at_us = record->ttft_us + (late_token - 1) * gap_us;
    record->e2e_us = record->ttft_us + (gap_count - 1) * gap_us + late_gap_us;
    record->tpot_us = (record->e2e_us - record->ttft_us) / gap_count;
    record_set_tpot_basis(record, TPOT_ALL_TOKENS);

    struct histogram gaps = {0};
    histogram_add(&gaps, gap_us - TIMER_STEP_US);
    histogram_add_many(&gaps, gap_us, gap_count - 2);
    histogram_add(&gaps, record->itl_max_us);
    histogram_encode(&gaps, &record->gaps);
    histogram_fini(&gaps);
}

static int64_t *first_free_slot(const struct past_server *server)
{
    int64_t *first = server->slots_free_ns;
    for (int64_t i = 1; i < server->model.settings.slots; i++) {
        if (server->slots_free_ns[i] < *first)
            first = &server->slots_free_ns[i];
    }
    return first;
}

static int64_t count_busy_slots(const struct past_server *server, int64_t at_ns)
{
    int64_t count = 0;
    for (int64_t i = 0; i < server->model.settings.slots; i++)
        count += server->slots_free_ns[i] > at_ns;
    return count;
}

/* The batch that it joins stands for those that it is in until its end. */
static void generate(struct record *record, struct past_server *server,
                     const struct request_profile *profile, int64_t arrives_ns)
{
    int64_t *slot_free_ns = first_free_slot(server);
    int64_t begins_ns = greatest(arrives_ns, *slot_free_ns);
    int64_t first_token_ns = begins_ns + latency_model_prefill_ns(&server->model, profile);
    describe_answer(record);
    record->ttft_us = nearest_us(first_token_ns) - record->start_us;
    record->ttfa_us = record->ttft_us;
    describe_tokens(record, &server->model, profile, count_busy_slots(server, begins_ns) + 1);
    *slot_free_ns = record_end_us(record) * MICROSECOND_NS;
}

static void answer(struct record *record, struct past_server *server,
                   const struct past_request *request)
{
    const struct past_load *load = server->load;
    server->model.settings =
        conditions_model(load->simulators->conditions, server->id, wall_us(load, request->due_ns));
    server->model.settings.seed = server->seed;
    struct request_profile profile = latency_model_admit(&server->model, record->asked_input_tokens,
                                                         record->asked_output_tokens);
    if (profile.fails)
        describe_failure(record);
    else
        generate(record, server, &profile, request->arrives_ns);
}

static void make_for_target(struct record_list *records, const struct past_load *load,
                            size_t target)
{
    enum story_server_id id =
        simulators_server_at(load->simulators, load->plan->targets[target].url);
    struct past_server server = {
        .load = load,
        .target = target,
        .id = id,
        .seed = load->started_at_us -
                conditions_time_us(load->simulators->conditions, STORY.began_ago_s) +
                (int64_t)target,
        .slots_free_ns = memory_new((size_t)STORY.servers[id].slots, sizeof(int64_t)),
    };
    GArray *requests = list_requests(load, id);
    for (guint i = 0; i < requests->len; i++) {
        const struct past_request *request = &g_array_index(requests, struct past_request, i);
        struct record record;
        record_init(&record);
        describe_request(&record, &server, request);
        describe_connection(&record, &server);
        answer(&record, &server, request);
        record_list_add(records, &record);
    }
    g_array_unref(requests);
    free(server.slots_free_ns);
}

void past_requests_make(struct record_list *records, const struct past_load *load)
{
    for (size_t target = 0; target < load->plan->target_count; target++)
        make_for_target(records, load, target);
}

#include "common/plan/sequence.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/plan/unpacked_script.h"
#include "common/random.h"

enum {
    ROTATED_BLOCK_PROMPTS = 12
};

/* Keeps rounding from adding a request: 20 a second for 10 s is 200, never 201. */
static const double ROUNDING = 1e-6;

/* The conversations of a timed warm-up go on into a timed run, so it is they that open it. */
static int64_t count_middle_starts(const struct plan *plan, bool warmup)
{
    bool warmup_opens = plan->warmup.duration_ns > 0 && plan_duration_ns(plan) > 0;
    if (!plan->starts_in_middle || plan->open_loop || warmup != warmup_opens)
        return 0;
    return plan_peak_concurrency(plan);
}

/* One long script could else use up a count by itself, and leave the other users idle. */
static int64_t most_requests_of_one(const struct plan *plan, const struct stage *stage)
{
    if (plan->script_count == 0 || plan->open_loop || stage->requests == 0)
        return INT64_MAX;
    int64_t users = greatest(1, plan_peak_concurrency(plan));
    return (stage->requests + users - 1) / users;
}

void sequence_init(struct sequence *sequence, const struct plan *plan, bool warmup)
{
    *sequence = (struct sequence){
        .plan = plan,
        .stages = warmup ? &plan->warmup : plan->stages,
        .stage_count = warmup ? 1 : plan->stage_count,
        .next = {.warmup = warmup},
        .trace = plan->trace,
        .middles_left = count_middle_starts(plan, warmup),
        .most_requests = most_requests_of_one(plan, warmup ? &plan->warmup : plan->stages),
    };
}

int64_t arrival_request_index(const struct arrival *arrival, int64_t turn)
{
    if (arrival_primes_cache(arrival, turn))
        return -1 - arrival->conversation;
    return arrival->first_request + turn - arrival_first_counted_turn(arrival);
}

struct trace_row row_of_scripted_request(const struct scripted_request *request)
{
    return (struct trace_row){
        .input_tokens = request->input_tokens,
        .output_tokens = request->output_tokens,
        .blocks = request->blocks,
    };
}

/* Prompts go to the regions in rotation, so a repeating pattern in the file could give one region
 * all the long ones. Each small block of the file is therefore rotated one place further than the
 * last. */
static int64_t rotate_within_block(int64_t position, int64_t count)
{
    int64_t pass = position / count;
    int64_t index = position % count;
    int64_t block = index / ROTATED_BLOCK_PROMPTS;
    int64_t first = block * ROTATED_BLOCK_PROMPTS;
    int64_t length = least(ROTATED_BLOCK_PROMPTS, count - first);
    return first + (index - first + block + pass) % length;
}

/* Of the given prompt that a conversation opens with, or the one `further` places after it. */
static size_t prompt_index(const struct plan *plan, const struct arrival *arrival, int64_t further)
{
    int64_t count = (int64_t)attachment_prompt_count(plan->prompts);
    /* With `per: region`, every region gets every prompt. */
    int64_t position = arrival->conversation / plan->copies;
    int64_t index =
        plan->region_count > plan->copies ? rotate_within_block(position, count) : position;
    index = (index + further) % count;
    /* The warm-up works back from the end, so as not to leave the measured prompts in the cache. */
    return (size_t)(arrival->warmup ? count - 1 - index : index);
}

static int64_t count_given_turns(const struct plan *plan, const struct arrival *arrival)
{
    if (!plan->prompts)
        return 0;
    return (int64_t)attachment_turn_count(plan->prompts, prompt_index(plan, arrival, 0));
}

static int64_t history_of(const struct plan *plan, const struct arrival *arrival,
                          const json_t *prompt)
{
    if (!field_is_set(prompt, "history"))
        return NOT_IN_HISTORY;
    int64_t count = (int64_t)attachment_prompt_count(plan->prompts);
    int64_t pass = arrival->conversation / plan->copies / count;
    int64_t first_row = greatest(0, least(field_integer(prompt, "history"), count - 1));
    return (pass * count + first_row) * plan->copies + arrival->conversation % plan->copies;
}

static void read_given_turn(struct given_turn *given, const struct plan *plan,
                            const struct arrival *arrival, int64_t turn)
{
    json_t *opening = attachment_prompt(plan->prompts, prompt_index(plan, arrival, 0));
    bool has_turn = turn < count_given_turns(plan, arrival);
    json_t *supplier = has_turn
                           ? json_incref(opening)
                           : attachment_prompt(plan->prompts, prompt_index(plan, arrival, turn));
    size_t place = has_turn ? (size_t)turn : 0;
    const json_t *lengths = json_object_get(supplier, "output_tokens");
    *given = (struct given_turn){
        .system = json_object_get(opening, "system"),
        .fields = json_object_get(opening, "fields"),
        .messages = json_array_get(json_object_get(supplier, "turns"), place),
        .expected = json_array_get(json_object_get(supplier, "expect"), place),
        .output_tokens = json_integer_value(json_array_get(lengths, place)),
        .history = history_of(plan, arrival, opening),
        .opening_prompt = opening,
        .turns_prompt = supplier,
    };
}

void given_turn_init(struct given_turn *given, const struct plan *plan,
                     const struct arrival *arrival, int64_t turn)
{
    *given = (struct given_turn){.history = NOT_IN_HISTORY};
    if (plan->prompts)
        read_given_turn(given, plan, arrival, turn);
    int64_t tokens = plan_has_trace(plan) ? arrival->row.output_tokens : given->output_tokens;
    given->output_tokens =
        greatest(1, least(tokens > 0 ? tokens : plan->output.default_tokens, MAX_TOKENS));
}

void given_turn_fini(struct given_turn *given)
{
    json_decref(given->opening_prompt);
    json_decref(given->turns_prompt);
}

static int64_t turn_count(const struct plan *plan, const struct arrival *arrival)
{
    if (plan->script_count > 0)
        return arrival->script.request_count;
    int64_t given_turns = count_given_turns(plan, arrival);
    if (given_turns <= 1)
        return greatest(1, plan->prompt.turns);
    return plan->prompt.turns ? least(plan->prompt.turns, given_turns) : given_turns;
}

static double expected_requests(const struct stage *stage)
{
    return (stage->first_rate + stage->rate) / 2 * (double)stage->duration_ns / SECOND_NS;
}

/* When the area under the stage's rate reaches `requests`. */
static int64_t due_after_requests(const struct stage *stage, double requests)
{
    if (requests <= 0)
        return 0;
    double slope = 0;
    if (stage->duration_ns > 0)
        slope = (stage->rate - stage->first_rate) * SECOND_NS / (double)stage->duration_ns;
    double rate_then = sqrt(fmax(0, pow(stage->first_rate, 2) + 2 * slope * requests));
    double seconds = 2 * requests / (stage->first_rate + rate_then);
    return llround(fmin(seconds * SECOND_NS, (double)MAX_DURATION_NS));
}

static bool makes_one_pass(const struct sequence *sequence)
{
    const struct stage *stage = sequence->stages;
    return sequence->plan->script_count > 0 && stage->duration_ns == 0 && stage->requests == 0;
}

static bool schedule_by_rate(struct sequence *sequence)
{
    for (; sequence->stage < sequence->stage_count; sequence->stage++) {
        const struct stage *stage = &sequence->stages[sequence->stage];
        if (stage->requests > 0 || makes_one_pass(sequence) ||
            sequence->position < expected_requests(stage) - ROUNDING) {
            sequence->next.due_ns =
                sequence->stage_start_ns + due_after_requests(stage, sequence->position);
            return true;
        }
        sequence->position = fmax(0, sequence->position - expected_requests(stage));
        sequence->stage_start_ns += stage->duration_ns;
    }
    sequence->end_ns = sequence->stage_start_ns;
    return false;
}

/* Conversations go to the regions and agents in rotation, so if every pass began with the same
 * script, each of them might get the same ones for ever. */
static void skip_to_drawn_script(struct sequence *sequence)
{
    const struct plan *plan = sequence->plan;
    struct random random = random_for(plan->seed, RANDOM_FIRST_SCRIPT, (uint64_t)sequence->passes);
    uint64_t left = random_below(&random, (uint64_t)plan->script_count);
    struct conversation_script skipped;
    while (left > 0 && script_take(&sequence->trace, &skipped))
        left--;
}

static void begin_pass(struct sequence *sequence)
{
    sequence->trace = sequence->plan->trace;
    if (sequence->passes > 0)
        skip_to_drawn_script(sequence);
    sequence->passes++;
    sequence->pass_start = sequence->next.conversation;
    sequence->scripts_left = sequence->plan->script_count;
}

static bool take_script(struct sequence *sequence)
{
    const struct plan *plan = sequence->plan;
    bool goes_round = !plan->replays_trace && !makes_one_pass(sequence);
    if (sequence->scripts_left == 0 && (sequence->passes == 0 || goes_round))
        begin_pass(sequence);
    if (sequence->scripts_left == 0)
        return false;
    sequence->scripts_left--;
    if (sequence->trace.length == 0)
        sequence->trace = plan->trace;
    return script_take(&sequence->trace, &sequence->next.script);
}

static void start_in_middle(const struct plan *plan, struct arrival *arrival)
{
    struct unpacked_script *script = script_unpack(&arrival->script);
    struct random random =
        random_for(plan->seed, RANDOM_MIDDLE, (uint64_t)(arrival->conversation / plan->copies));
    arrival->first_turn = script_draw_middle(script, &random);
    arrival->row = row_of_scripted_request(&script->requests[arrival->first_turn]);
    script_release(script);
}

static void start_at_beginning(struct arrival *arrival)
{
    struct span requests = arrival->script.requests;
    struct scripted_request first;
    script_take_request(&requests, 0, &first);
    arrival->first_turn = 0;
    arrival->row = row_of_scripted_request(&first);
}

/* With `per: region`, a script is replayed once for each region. */
static bool choose_script(struct sequence *sequence)
{
    const struct plan *plan = sequence->plan;
    struct arrival *next = &sequence->next;
    int64_t copy = next->conversation % plan->copies;
    if (copy == 0 && !take_script(sequence))
        return false;
    next->block_group = plan->shares_blocks ? sequence->pass_start + copy : next->conversation;
    if (sequence->middles_left > 0) {
        sequence->middles_left--;
        start_in_middle(plan, next);
    } else {
        start_at_beginning(next);
    }
    return true;
}

/* With `per: region`, a row is replayed once for each region. */
static bool schedule_by_trace(struct sequence *sequence)
{
    struct arrival *next = &sequence->next;
    int64_t duration_ns = sequence->stages[0].duration_ns;
    if (next->conversation % sequence->plan->copies != 0)
        return true;
    bool has_script = sequence->plan->script_count > 0;
    bool taken = has_script || trace_take_row(&sequence->trace, &next->row);
    int64_t gap_us = has_script ? next->script.gap_us : next->row.gap_us;
    if (taken)
        next->due_ns = least(next->due_ns + gap_us * MICROSECOND_NS, MAX_DURATION_NS);
    sequence->end_ns = duration_ns ? duration_ns : next->due_ns;
    return taken && (duration_ns == 0 || next->due_ns < duration_ns);
}

static bool schedule_next(struct sequence *sequence)
{
    if (sequence->plan->script_count > 0 && !choose_script(sequence)) {
        sequence->end_ns = greatest(sequence->stages[0].duration_ns, sequence->next.due_ns);
        return false;
    }
    if (!sequence->plan->open_loop)
        return true;
    return sequence->plan->replays_trace ? schedule_by_trace(sequence) : schedule_by_rate(sequence);
}

/* A report is made without the scripts, and must still know how long their warm-up lasted. */
static bool has_evenly_spaced_warmup(const struct plan *plan)
{
    return plan->script_count > 0 && !plan->replays_trace && plan->warmup.requests > 0;
}

static double draw_gap(const struct plan *plan, const struct arrival *arrival)
{
    if (plan->gap_shape == 0 || (arrival->warmup && has_evenly_spaced_warmup(plan)))
        return 1;
    uint64_t index = (uint64_t)arrival->conversation * 2 + arrival->warmup;
    struct random random = random_for(plan->seed, RANDOM_GAP, index);
    return random_gamma(&random, plan->gap_shape);
}

bool sequence_next(struct sequence *sequence, struct arrival *arrival)
{
    struct arrival *next = &sequence->next;
    if (!schedule_next(sequence))
        return false;
    int64_t first_counted = arrival_first_counted_turn(next);
    int64_t requests =
        least(turn_count(sequence->plan, next) - first_counted, sequence->most_requests);
    int64_t count = sequence->stages[0].requests;
    if (count > 0)
        requests = least(requests, count - next->first_request);
    if (requests <= 0) {
        sequence->end_ns = next->due_ns;
        return false;
    }
    next->turns = first_counted + requests;
    *arrival = *next;
    /* A conversation of n turns uses up n gaps, so that the rate stays one of requests. */
    sequence->position += (double)requests * draw_gap(sequence->plan, next);
    next->first_request += requests;
    next->conversation++;
    return true;
}

bool sequence_primes_first(const struct plan *plan)
{
    const struct stage *stage = plan->stages;
    return plan->starts_in_middle && !plan->open_loop && !plan_has_warmup(plan) &&
           plan->stage_count == 1 &&
           (stage->duration_ns == 0 || stage->first_concurrency == stage->concurrency);
}

int64_t sequence_measuring_start_ns(const struct plan *plan)
{
    if (sequence_primes_first(plan))
        return MEASURING_START_VARIES;
    if (plan->warmup.requests == 0)
        return plan->warmup.duration_ns;
    if (!plan->open_loop)
        return MEASURING_START_VARIES;
    if (has_evenly_spaced_warmup(plan))
        return due_after_requests(&plan->warmup, (double)plan->warmup.requests);
    struct sequence warmup;
    struct arrival arrival;
    sequence_init(&warmup, plan, true);
    while (sequence_next(&warmup, &arrival))
        continue;
    return warmup.end_ns;
}

size_t sequence_stage_at(const struct plan *plan, int64_t measured_ns)
{
    size_t stage = 0;
    while (stage + 1 < plan->stage_count && measured_ns >= plan->stages[stage].duration_ns) {
        measured_ns -= plan->stages[stage].duration_ns;
        stage++;
    }
    return stage;
}

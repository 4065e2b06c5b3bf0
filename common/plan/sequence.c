#include "common/plan/sequence.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/random.h"

enum {
    ROTATED_BLOCK_PROMPTS = 12
};

/* Keeps rounding from adding a request: 20 a second for 10 s is 200, never 201. */
static const double ROUNDING = 1e-6;

void sequence_init(struct sequence *sequence, const struct plan *plan, bool warmup)
{
    *sequence = (struct sequence){
        .plan = plan,
        .stages = warmup ? &plan->warmup : plan->stages,
        .stage_count = warmup ? 1 : plan->stage_count,
        .next = {.warmup = warmup},
        .trace = plan->trace,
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
    int64_t tokens = plan->replays_trace ? arrival->row.output_tokens : given->output_tokens;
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

static bool schedule_by_rate(struct sequence *sequence)
{
    for (; sequence->stage < sequence->stage_count; sequence->stage++) {
        const struct stage *stage = &sequence->stages[sequence->stage];
        if (stage->requests > 0 || sequence->position < expected_requests(stage) - ROUNDING) {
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

/* With `per: region`, a row is replayed once for each region. */
static bool schedule_by_trace(struct sequence *sequence)
{
    struct arrival *next = &sequence->next;
    int64_t duration_ns = sequence->stages[0].duration_ns;
    if (next->conversation % sequence->plan->copies != 0)
        return true;
    bool taken = trace_take_row(&sequence->trace, &next->row);
    if (taken)
        next->due_ns = least(next->due_ns + next->row.gap_us * MICROSECOND_NS, MAX_DURATION_NS);
    sequence->end_ns = duration_ns ? duration_ns : next->due_ns;
    return taken && (duration_ns == 0 || next->due_ns < duration_ns);
}

static bool schedule_next(struct sequence *sequence)
{
    if (!sequence->plan->open_loop)
        return true;
    return sequence->plan->replays_trace ? schedule_by_trace(sequence) : schedule_by_rate(sequence);
}

static double draw_gap(const struct plan *plan, const struct arrival *arrival)
{
    if (plan->gap_shape == 0)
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
    next->turns = turn_count(sequence->plan, next);
    int64_t count = sequence->stages[0].requests;
    if (count > 0)
        next->turns = least(next->turns, count - next->first_request);
    if (next->turns <= 0) {
        sequence->end_ns = next->due_ns;
        return false;
    }
    *arrival = *next;
    /* A conversation of n turns uses up n gaps, so that the rate stays one of requests. */
    sequence->position += (double)next->turns * draw_gap(sequence->plan, next);
    next->first_request += next->turns;
    next->conversation++;
    return true;
}

int64_t sequence_measuring_start_ns(const struct plan *plan)
{
    if (plan->warmup.requests == 0)
        return plan->warmup.duration_ns;
    if (!plan->open_loop)
        return MEASURING_START_VARIES;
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

#include "common/plan/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/packed_trace.h"
#include "common/plan/unpacked_script.h"
#include "common/text.h"

const char *const CACHE_MODE_NAMES[] = {"prefix", "none", "full", NULL};
const char *const CAPTURE_MODE_NAMES[] = {"none", "slowest", "all", NULL};

static bool within(int64_t value, int64_t highest)
{
    return value >= 0 && value <= highest;
}

static struct price read_price(const json_t *fields)
{
    const char *cache_write_key = json_object_get(fields, "cache_write") ? "cache_write" : "input";
    return (struct price){
        .input = field_number(fields, "input"),
        .cached = field_number(fields, "cached"),
        .cache_write = field_number(fields, cache_write_key),
        .output = field_number(fields, "output"),
    };
}

static struct target read_target(const json_t *fields)
{
    const json_t *access = json_object_get(fields, "access");
    const json_t *price = json_object_get(fields, "price");
    return (struct target){
        .name = field_text(fields, "name"),
        .api = field_text(fields, "api"),
        .model = field_text(fields, "model"),
        .shown_url = field_text(fields, "url"),
        .timeout_ns = field_integer(fields, "timeout_ns"),
        .stream = field_flag(fields, "stream"),
        .preconnects = !json_is_false(json_object_get(fields, "preconnect")),
        .fresh_connections = field_is(fields, "connection", "fresh"),
        .http2 = field_is(fields, "http", "2"),
        .wants_max_completion_tokens = field_is(fields, "limit_field", "max_completion_tokens"),
        .uses_proxy = field_flag(fields, "uses_proxy"),
        .names_requests = field_flag(fields, "names_requests"),
        .has_changing_key = field_flag(fields, "has_changing_key"),
        .priced = json_is_object(price),
        .price = read_price(price),
        .price_per_hour = field_number(fields, "price_per_hour"),
        .gpus = field_integer(fields, "gpus"),
        .currency = field_text(fields, "currency"),
        .backend_header = field_text(fields, "backend_header"),
        .header_in_place_of_key = field_text(fields, "header_in_place_of_key"),
        .url = field_text(access, "url"),
        .models_url = field_text(access, "models_url"),
        .key = field_text(access, "key"),
        .key_header = field_text(access, "key_header"),
        .proxy = field_text(access, "proxy"),
        .trusted_certificates = field_text(access, "certificates"),
        .client_certificates = json_object_get(access, "client_certificates"),
        .aws = json_object_get(access, "aws"),
        .body_template = json_object_get(access, "body"),
        .headers = json_object_get(access, "headers"),
        .secrets = json_object_get(access, "secrets"),
        .extra_body = json_object_get(access, "extra_body"),
    };
}

/* The first URL stands alone, under the key that 0.1.0 reads. */
static bool read_metrics_urls(struct target *target, const json_t *access, struct error *error)
{
    const json_t *list = json_object_get(access, "more_metrics_urls");
    const char *first = field_text(access, "metrics_url");
    if (first[0])
        target->metrics_urls[target->metrics_url_count++] = first;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *url = json_string_value(json_array_get(list, i));
        if (!url || target->metrics_url_count == MAX_METRICS_URLS)
            return FAIL(error, "a target's metrics pages must be at most %d URLs",
                        MAX_METRICS_URLS);
        target->metrics_urls[target->metrics_url_count++] = url;
    }
    return true;
}

static bool read_targets(struct plan *plan, const json_t *targets, struct error *error)
{
    if (json_array_size(targets) == 0 || json_array_size(targets) > MAX_TARGETS)
        return FAIL(error, "a plan needs 1 to %d targets", MAX_TARGETS);
    plan->target_count = json_array_size(targets);
    for (size_t i = 0; i < plan->target_count; i++) {
        plan->targets[i] = read_target(json_array_get(targets, i));
        int64_t timeout_ns = plan->targets[i].timeout_ns;
        if (timeout_ns <= 0 || timeout_ns > MAX_DURATION_NS)
            return FAIL(error, "a target's timeout is out of range");
        const json_t *access = json_object_get(json_array_get(targets, i), "access");
        if (!read_metrics_urls(&plan->targets[i], access, error))
            return false;
    }
    return true;
}

static bool read_stage(const json_t *fields, int64_t copies, struct stage *stage,
                       struct error *error)
{
    int64_t requests = field_integer(fields, "requests");
    int64_t first_concurrency = field_integer(fields, "first_concurrency");
    int64_t concurrency = field_integer(fields, "concurrency");
    stage->duration_ns = field_integer(fields, "duration_ns");
    stage->first_rate = field_number(fields, "first_rate") * (double)copies;
    stage->rate = field_number(fields, "rate") * (double)copies;
    if (!within(stage->duration_ns, MAX_DURATION_NS) || !within(requests, MAX_REQUESTS) ||
        fmin(stage->first_rate, stage->rate) < 0)
        return FAIL(error, "a stage's length or rate is out of range");
    if (fmax(stage->first_rate, stage->rate) > MAX_RATE)
        return FAIL(error, "the fleet's rate is over the limit of %d a second", MAX_RATE);
    if (!within(first_concurrency, MAX_CONCURRENCY / copies) ||
        !within(concurrency, MAX_CONCURRENCY / copies))
        return FAIL(error, "the fleet's concurrency is over the limit of %d", MAX_CONCURRENCY);
    stage->requests = requests * copies;
    stage->first_concurrency = first_concurrency * copies;
    stage->concurrency = concurrency * copies;
    return true;
}

static bool read_load(struct plan *plan, const json_t *load, struct error *error)
{
    const json_t *stages = json_object_get(load, "stages");
    plan->replays_trace = field_is(load, "arrival", "trace");
    plan->script_count = greatest(0, field_integer(load, "conversations"));
    plan->shares_blocks = field_flag(load, "shares_blocks");
    plan->starts_in_middle = field_is(load, "start", "middle");
    plan->open_loop = !field_is(load, "arrival", "closed");
    plan->block_tokens = field_integer(load, "block_tokens");
    if (plan->block_tokens <= 0 || plan->block_tokens > MAX_TOKENS)
        plan->block_tokens = TRACE_BLOCK_TOKENS;
    plan->region_count = field_integer(load, "regions");
    plan->gap_shape = fmax(0, field_number(load, "gap_shape"));
    plan->copies = greatest(1, least(field_integer(load, "copies"), MAX_CONCURRENCY));
    if (json_array_size(stages) == 0 || json_array_size(stages) > MAX_STAGES)
        return FAIL(error, "a plan needs 1 to %d stages", MAX_STAGES);
    plan->stage_count = json_array_size(stages);
    plan->stages = memory_new(plan->stage_count, sizeof *plan->stages);
    for (size_t i = 0; i < plan->stage_count; i++) {
        if (!read_stage(json_array_get(stages, i), plan->copies, &plan->stages[i], error))
            return false;
        if (plan_duration_ns(plan) > MAX_DURATION_NS)
            return FAIL(error, "the stages last longer than the limit of 366 days");
    }
    return read_stage(json_object_get(load, "warmup"), plan->copies, &plan->warmup, error);
}

static struct image_plan read_images(const json_t *fields)
{
    return (struct image_plan){
        .count = field_integer(fields, "count"),
        .width = field_integer(fields, "width"),
        .height = field_integer(fields, "height"),
    };
}

static bool are_durations(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!within(json_integer_value(json_array_get(list, i)), MAX_DURATION_NS))
            return false;
    }
    return json_array_size(list) > 0;
}

static bool read_prompt(struct prompt_plan *prompt, const json_t *fields, struct error *error)
{
    int cache = text_index(CACHE_MODE_NAMES, field_text(fields, "cache"));
    *prompt = (struct prompt_plan){
        .tokens = json_object_get(fields, "tokens"),
        .system = field_text(fields, "system"),
        .prefix_tokens = field_integer(fields, "prefix_tokens"),
        .prefix_groups = greatest(1, field_integer(fields, "prefix_groups")),
        .cache = cache < 0 ? CACHE_PREFIX : (enum cache_mode)cache,
        .turns = field_integer(fields, "turns"),
        .think_ns = field_integer(fields, "think_ns"),
        .think_times = json_object_get(fields, "think_times"),
        .think_distribution = json_object_get(fields, "think_distribution"),
        .in_histories = field_integer(fields, "in_histories"),
        .documents = field_integer(fields, "documents"),
        .images = read_images(json_object_get(fields, "images")),
    };
    if (cache < 0 || !within(prompt->prefix_tokens, MAX_TOKENS) ||
        !within(prompt->documents, MAX_DOCUMENTS) || !within(prompt->images.count, MAX_IMAGES) ||
        !within(prompt->images.width, MAX_IMAGE_SIDE) ||
        !within(prompt->images.height, MAX_IMAGE_SIDE) || !within(prompt->turns, MAX_TURNS) ||
        !within(prompt->think_ns, MAX_DURATION_NS) ||
        (prompt->think_times && !are_durations(prompt->think_times)))
        return FAIL(error, "the plan's prompt settings are out of range");
    return true;
}

bool plan_init(struct plan *plan, json_t *document, struct error *error)
{
    const json_t *output = json_object_get(document, "output");
    int capture = text_index(CAPTURE_MODE_NAMES, field_text(document, "capture"));
    *plan = (struct plan){
        .document = json_incref(document),
        .seed = (uint64_t)field_integer(document, "seed"),
        .lease_ns = least(field_integer(document, "lease_ns"), MAX_DURATION_NS),
        .preflight = field_flag(document, "preflight"),
        .capture = capture < 0 ? CAPTURE_NONE : (enum capture_mode)capture,
        .has_cost_limit = field_flag(document, "has_cost_limit"),
        .output = {.tokens = json_object_get(output, "tokens"),
                   .default_tokens = field_integer(output, "default_tokens"),
                   .exact = field_flag(output, "exact"),
                   .hang_up_share = field_number(output, "hang_up_share"),
                   .hang_up_after = json_object_get(output, "hang_up_after")},
    };
    for (size_t i = 0; i < CHECK_COUNT; i++)
        plan->checks[i] = field_flag(json_object_get(document, "checks"), CHECK_NAMES[i]);
    return read_targets(plan, json_object_get(document, "targets"), error) &&
           read_prompt(&plan->prompt, json_object_get(document, "prompt"), error) &&
           read_load(plan, json_object_get(document, "load"), error);
}

void plan_fini(struct plan *plan)
{
    json_decref(plan->document);
    free(plan->stages);
    *plan = (struct plan){0};
}

bool plan_attach(struct plan *plan, const struct attachment *attachment, struct error *error)
{
    if (plan_has_trace(plan))
        plan->trace = attachment_trace(attachment);
    if (plan->script_count > 0 && !scripts_are_whole(plan->trace, plan->script_count))
        return FAIL(error, "the plan's conversations are damaged");
    if (plan_has_trace(plan) || plan->prompt.tokens)
        return true;
    if (attachment_is_cut_short(attachment))
        return FAIL(error, "the plan's prompts are damaged");
    plan->prompts = attachment;
    return attachment_prompt_count(attachment) > 0 || FAIL(error, "the plan has no prompts");
}

json_t *plan_without_secrets(const struct plan *plan)
{
    json_t *copy = json_deep_copy(plan->document);
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(copy, "targets"), i, target)
        json_object_del(target, "access");
    return copy;
}

bool plan_has_trace(const struct plan *plan)
{
    return plan->replays_trace || plan->script_count > 0;
}

bool plan_has_warmup(const struct plan *plan)
{
    return plan->warmup.duration_ns > 0 || plan->warmup.requests > 0;
}

int64_t plan_duration_ns(const struct plan *plan)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < plan->stage_count; i++)
        total_ns += plan->stages[i].duration_ns;
    return total_ns;
}

int64_t plan_peak_concurrency(const struct plan *plan)
{
    int64_t peak = 0;
    for (size_t i = 0; i < plan->stage_count; i++) {
        const struct stage *stage = &plan->stages[i];
        peak = greatest(peak, greatest(stage->first_concurrency, stage->concurrency));
    }
    return peak;
}

double plan_peak_rate(const struct plan *plan)
{
    double peak = 0;
    for (size_t i = 0; i < plan->stage_count; i++)
        peak = fmax(peak, fmax(plan->stages[i].first_rate, plan->stages[i].rate));
    return peak;
}

int64_t plan_longest_timeout_ns(const struct plan *plan)
{
    int64_t longest_ns = 0;
    for (size_t i = 0; i < plan->target_count; i++)
        longest_ns = greatest(longest_ns, plan->targets[i].timeout_ns);
    return longest_ns;
}

double price_cost(const struct price *price, struct priced_tokens tokens)
{
    double cached = fmin(tokens.cached, tokens.input);
    double written = fmin(tokens.cache_written, tokens.input - cached);
    double plain = tokens.input - cached - written;
    double input_cost =
        plain * price->input + cached * price->cached + written * price->cache_write;
    return (input_cost + tokens.output * price->output) / 1e6;
}

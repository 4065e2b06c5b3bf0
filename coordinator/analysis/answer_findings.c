#include "coordinator/analysis/answer_findings.h"

#include <stdio.h>

#include "agent/agent.h"
#include "common/label.h"
#include "coordinator/analysis/model_names.h"

enum {
    MOST_MODELS_NAMED = 3
};

/* Such as "8 of 12". */
static struct label share_of_ok(const struct evidence *evidence, int64_t count)
{
    struct label share;
    snprintf(share.text, sizeof share.text, "%s of %s", label_count((double)count).text,
             label_count((double)evidence->all->requests.ok).text);
    return share;
}

/* A file of records does not say which model was asked for, so its commonest stands in. */
static const char *expected_model(const struct evidence *evidence)
{
    const struct model_list *models = &evidence->all->models;
    const struct model_summary *commonest = NULL;
    for (size_t i = 0; i < models->count; i++) {
        if (!commonest || models->items[i].count > commonest->count)
            commonest = &models->items[i];
    }
    return evidence->planned->model[0] || !commonest ? evidence->planned->model : commonest->name;
}

void find_other_model(const struct evidence *evidence)
{
    const struct model_list *models = &evidence->all->models;
    const char *expected = expected_model(evidence);
    struct buffer others = {0};
    size_t other_count = 0;
    int64_t answers = 0;
    for (size_t i = 0; i < models->count; i++) {
        const struct model_summary *model = &models->items[i];
        if (model_names_match(model->name, expected))
            continue;
        answers += model->count;
        if (other_count++ >= MOST_MODELS_NAMED)
            continue;
        buffer_format(&others, "%s%s from %s", others.length ? "; " : "",
                      label_count((double)model->count).text, model->name);
        if (!evidence->all->sends_documents)
            buffer_format(&others, ", with a mean TTFT of %s ms",
                          label_value(model->mean_ttft_ms).text);
    }
    if (other_count == 1 && models->count == 1)
        FIND(evidence, "other_model",
             "%s answers named the model %s, and not %s. Unless that is only another name for it, "
             "these are the figures of another model.",
             share_of_ok(evidence, answers).text, models->items[0].name, expected);
    else if (other_count > 0)
        FIND(evidence, "other_model",
             "%s answers came from a model other than %s: %s. The tables mix them. "
             "Turn the gateway's fallback off, or go by each record's `model`.",
             share_of_ok(evidence, answers).text, expected, others.data);
    buffer_fini(&others);
}

void find_truncated_prompts(const struct evidence *evidence)
{
    const struct truncation *truncated = &evidence->all->symptoms.truncated;
    if (truncated->count > 0)
        FIND(evidence, "prompt_truncated",
             "The server read only part of %s prompts: it counted %s tokens where about %s or more "
             "were sent. %s%s is that of shorter prompts than the spec says. "
             "Raise the server's context length (num_ctx in Ollama), or send less.",
             share_of_ok(evidence, truncated->count).text,
             label_count((double)truncated->read_tokens).text,
             label_count((double)truncated->sent_tokens).text,
             truncated->later_turns == truncated->count ? "It seems to drop old turns, so " : "",
             group_wait_name(evidence->all));
}

static bool has_opaque_answers(const struct evidence *evidence)
{
    const struct api *api = agent_api_named(evidence->planned->api);
    return api && api->has_opaque_answers;
}

void find_ignored_limit(const struct evidence *evidence)
{
    const struct overrun *overrun = &evidence->all->symptoms.over_limit;
    if (overrun->count > 0 && !has_opaque_answers(evidence))
        FIND(evidence, "output_limit_ignored",
             "%s answers went past the output limit, one with %s tokens where at most %s were "
             "asked for. So the server carried more load than the spec says, and `limits` may be "
             "overspent. Give the field that this server obeys in extra_body.",
             share_of_ok(evidence, overrun->count).text,
             label_count((double)overrun->given_tokens).text,
             label_count((double)overrun->limit_tokens).text);
}

void find_refusals(const struct evidence *evidence)
{
    int64_t refused = evidence->all->symptoms.refused;
    if (refused > 0)
        FIND(evidence, "refusals",
             "%s answers were refusals, or were cut off by a content filter. They count as "
             "successful, and are shorter than real answers. Use prompts that the model accepts.",
             share_of_ok(evidence, refused).text);
}

/* An answer that was not asked to stream comes whole by design, and so may a raw one. */
static bool is_buffered(const struct evidence *evidence)
{
    const struct symptoms *symptoms = &evidence->all->symptoms;
    bool should_stream = evidence->planned->stream && !has_opaque_answers(evidence);
    int64_t whole = should_stream ? symptoms->arrived_whole : 0;
    return percent_of_ok(evidence, whole + symptoms->arrived_in_bursts) >= 50;
}

void find_buffering(const struct evidence *evidence)
{
    const struct symptoms *symptoms = &evidence->all->symptoms;
    if (!is_buffered(evidence))
        return;
    FIND(evidence, "buffering",
         "%.0f%% of the answers came %s after a wait, "
         "so something holds the stream back: TTFT is too high%s. "
         "Look for a gateway, a content filter or a tool parser that waits for more. "
         "For nginx, set proxy_buffering off, or send X-Accel-Buffering: no.",
         percent_of_ok(evidence, symptoms->arrived_whole + symptoms->arrived_in_bursts),
         symptoms->arrived_whole > symptoms->arrived_in_bursts ? "all at once" : "in bursts",
         symptoms->arrived_whole > symptoms->arrived_in_bursts ? ", and TPOT is unknown"
                                                               : " and ITL too low");
}

void find_unknown_tpot(const struct evidence *evidence)
{
    static const char *const reasons[TPOT_BASIS_COUNT] = {
        [TPOT_ONE_EVENT] = "they came in one event",
        [TPOT_HELD_BACK] = "their tokens were held back, and sent in a few pieces",
        [TPOT_REPLAYED] = "they came faster than a model makes tokens",
        [TPOT_UNSEEN_TOKENS] = "the server counted tokens that it never sent",
    };
    const int64_t *counts = evidence->all->symptoms.without_tpot;
    int64_t total = 0;
    size_t commonest = TPOT_ONE_EVENT;
    for (size_t basis = TPOT_ONE_EVENT; basis < TPOT_BASIS_COUNT; basis++) {
        total += counts[basis];
        if (counts[basis] > counts[commonest])
            commonest = basis;
    }
    if (evidence->planned->stream && !is_buffered(evidence) && percent_of_ok(evidence, total) >= 10)
        FIND(evidence, "tpot_unknown",
             "%s answers have no TPOT, mostly because %s. TPOT, tokens/s per user and any SLO on "
             "them leave those out; go by end-to-end time.",
             share_of_ok(evidence, total).text, reasons[commonest]);
}

void find_hidden_reasoning(const struct evidence *evidence)
{
    const struct symptoms *symptoms = &evidence->all->symptoms;
    double percent = percent_of_ok(evidence, symptoms->hid_reasoning);
    if (percent >= 10)
        FIND(evidence, "hidden_reasoning",
             "%.0f%% of the answers began after reasoning that was not streamed, "
             "%.0f tokens on average. TTFT includes that time; "
             "lower the reasoning effort in extra_body to see the server's own delay.",
             percent, (double)symptoms->hidden_tokens / (double)symptoms->hid_reasoning);
}

/* With real prompts, an answer that is shorter than the limit is normal. */
void find_short_outputs(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    bool is_synthetic = plan->prompt.tokens || plan->replays_trace;
    const struct symptoms *symptoms = &evidence->all->symptoms;
    double percent = percent_of(symptoms->given_output_tokens, symptoms->asked_output_tokens);
    if (plan->output.exact ? percent < 90 : is_synthetic && percent < 50)
        FIND(evidence, "short_outputs",
             "Answers reached only %.0f%% of the length asked for, "
             "so the server carried less load than the spec suggests. %s",
             percent,
             plan->output.exact ? "It ignores output.exact; use real prompts that get long answers."
                                : "Set output.exact, or use real prompts.");
}

void find_estimated_tokens(const struct evidence *evidence)
{
    int64_t estimated = evidence->all->counted_by_chunks;
    if (estimated > 0 && has_opaque_answers(evidence))
        FIND(evidence, "tokens_estimated",
             "A raw answer is not parsed, so each read counts as one token. "
             "Go by TTFT and end-to-end time.");
    else if (estimated > 0)
        FIND(evidence, "tokens_estimated",
             "The server gave no token counts for %s of %s answers. "
             "Each event was counted as one token, so TPOT is too high and tokens/s too low if "
             "events hold several. Go by TTFT and end-to-end time.",
             label_count((double)estimated).text,
             label_count((double)evidence->all->requests.ok).text);
}

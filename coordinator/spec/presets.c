#include "coordinator/spec/presets.h"

#include <glib.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/spec/yaml_reader.h"

/* An answer that keeps within the public limits can take longer than the default timeout. */
#define LONG_TIMEOUT "target: {timeout: 10m}\n"

#define PUBLISHED "at the data set's mean lengths"
#define ESTIMATED "at an estimate of the data set's mean lengths"

#define MLPERF(suffix, benchmark, lengths, input, output, ttft_ms, tpot_ms)                        \
    {                                                                                              \
        .name = "mlperf-" suffix,                                                                  \
        .purpose = "the limits of MLPerf Inference's " benchmark ", with random words " lengths    \
                   ". It gives no MLPerf result. Add --rate or --find-capacity",                   \
        .caveat = "no MLPerf result, since the preset sends random words " lengths,                \
        .keys = LONG_TIMEOUT "prompt: {tokens: " #input "}\n"                                      \
                             "output: {tokens: " #output ", exact: true}\n"                        \
                             "slo: [ttft p99 <= " #ttft_ms "ms, tpot p99 <= " #tpot_ms "ms]",      \
    }

/* clang-format off */
static const struct preset PRESETS[] = {
    {.name = "chat",
     .purpose = "conversations of short messages, after one shared system prompt",
     .keys = "prompt:\n"
             "  tokens: {dist: lognormal, mean: 100, stddev: 100, min: 30, max: 1000}\n"
             "  prefix: {tokens: 500}\n"
             "  turns: 4\n"
             "output: {tokens: {dist: lognormal, mean: 250, stddev: 150, min: 16, max: 1000}}"},
    {.name = "rag",
     .purpose = "a question with retrieved passages, after one shared system prompt",
     .keys = "prompt:\n"
             "  tokens: {dist: lognormal, mean: 3000, stddev: 1000, min: 500, max: 7000}\n"
             "  prefix: {tokens: 300}\n"
             "output: {tokens: {dist: lognormal, mean: 250, stddev: 100, min: 16, max: 800}}"},
    {.name = "summarize",
     .purpose = "a long document and a short answer, with nothing shared",
     .keys = "prompt: {tokens: {dist: lognormal, mean: 6000, stddev: 3000, min: 1000, max: 15000}}\n"
             "output: {tokens: {dist: lognormal, mean: 300, stddev: 100, min: 16, max: 800}}"},
    {.name = "8k1k",
     .purpose = "InferenceX's 8k/1k shape. With --concurrency, each user makes 10 requests, after 2 "
                "to warm up. It gives no official InferenceX result",
     .caveat = "no official InferenceX result",
     .keys = LONG_TIMEOUT
             "prompt: {tokens: {dist: uniform, min: 6553, max: 8192}}\n"
             "output: {tokens: {dist: uniform, min: 819, max: 1024}, exact: true}",
     .requests_per_user = 10,
     .warmups_per_user = 2},
    MLPERF("llama2-70b", "Llama 2 70B, Server", ESTIMATED, 220, 294, 2000, 200),
    MLPERF("llama2-70b-interactive", "Llama 2 70B, Interactive", ESTIMATED, 220, 294, 450, 40),
    MLPERF("llama3.1-8b", "Llama 3.1 8B, Server", ESTIMATED, 780, 128, 2000, 100),
    MLPERF("llama3.1-8b-interactive", "Llama 3.1 8B, Interactive", ESTIMATED, 780, 128, 500, 30),
    MLPERF("llama3.1-405b", "Llama 3.1 405B, Server", ESTIMATED, 9400, 685, 6000, 175),
    MLPERF("llama3.1-405b-interactive", "Llama 3.1 405B, Interactive", ESTIMATED, 9400, 685, 4500, 80),
    MLPERF("deepseek-r1", "DeepSeek-R1, Server", PUBLISHED, 800, 3886, 2000, 80),
    MLPERF("deepseek-r1-interactive", "DeepSeek-R1, Interactive", PUBLISHED, 800, 3886, 1500, 15),
    MLPERF("gpt-oss-120b", "GPT-OSS 120B, Server", PUBLISHED, 5000, 1250, 3000, 80),
    MLPERF("gpt-oss-120b-interactive", "GPT-OSS 120B, Interactive", PUBLISHED, 5000, 1250, 2000, 20),
    MLPERF("mixtral-8x7b", "Mixtral 8x7B, Server", ESTIMATED, 350, 146, 2000, 200),
};
/* clang-format on */

const char *const *preset_names(void)
{
    static const char *names[ARRAY_LENGTH(PRESETS) + 1];
    static GMutex lock; /* `serve` compiles specs on several threads */
    g_mutex_lock(&lock);
    for (size_t i = 0; i < ARRAY_LENGTH(PRESETS) && !names[i]; i++)
        names[i] = PRESETS[i].name;
    g_mutex_unlock(&lock);
    return names;
}

const struct preset *preset_named(const char *name)
{
    int index = text_index(preset_names(), name);
    return index >= 0 ? &PRESETS[index] : NULL;
}

json_t *preset_read_keys(const struct preset *preset)
{
    struct document lines;
    struct error error;
    document_init(&lines);
    json_t *keys = yaml_reader_read(&lines, preset->name, span_of(preset->keys), &error);
    document_fini(&lines);
    g_assert(keys);
    return keys;
}

#include "coordinator/report/formats.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/analysis/sweep.h"
#include "coordinator/report/html.h"
#include "coordinator/report/markdown.h"
#include "coordinator/report/summary_table.h"
#include "coordinator/report/vllm_json.h"

void formats_print_json(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

/* One line for each target of each step, as vLLM's --append-result writes them. */
static void print_vllm_results(FILE *out, const json_t *summary)
{
    const json_t *sweep = json_object_get(summary, "sweep");
    for (size_t step = 0; step < json_array_size(json_object_get(sweep, "steps")); step++)
        print_vllm_results(out, json_array_get(json_object_get(sweep, "steps"), step));
    for (size_t target = 0; !sweep && target < summary_target_count(summary); target++) {
        json_t *result = vllm_result(summary, target);
        json_dumpf(result, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        fputc('\n', out);
        json_decref(result);
    }
}

static void print_table(FILE *out, const json_t *summary)
{
    if (json_object_get(summary, "sweep"))
        sweep_print(out, summary);
    else
        table_print(out, summary);
}

const struct format FORMATS[] = {
    [OUTPUT_TABLE] = {"table", "text/plain; charset=utf-8", print_table},
    [OUTPUT_JSON] = {"json", "application/json", formats_print_json},
    [OUTPUT_JSON_LINES] = {"jsonl", "application/x-ndjson", NULL},
    [OUTPUT_CSV] = {"csv", "text/csv; charset=utf-8", NULL},
    [OUTPUT_HTML] = {"html", "text/html; charset=utf-8", html_print},
    [OUTPUT_MARKDOWN] = {"md", "text/markdown; charset=utf-8", markdown_print},
    [OUTPUT_VLLM] = {"vllm", "application/x-ndjson", print_vllm_results},
};

bool formats_find(const char *name, enum output_format *format, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++) {
        if (text_equals(FORMATS[i].name, name)) {
            *format = (enum output_format)i;
            return true;
        }
    }
    return FAIL(error, "--format: '%s' is not one of table, json, html, md, vllm, jsonl and csv",
                name);
}

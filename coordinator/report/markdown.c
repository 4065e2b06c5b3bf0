#include "coordinator/report/markdown.h"

#include <string.h>

#include "common/error.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/analysis/sweep.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"

static void print_text(FILE *out, const char *text)
{
    struct error clean;
    error_set(&clean, "%s", text);
    for (const char *at = clean.text; *at; at++) {
        /* GitHub finds mentions and links after it has undone backslashes, so a word joiner parts
         * them. */
        bool may_link = *at == '@' || *at == '#' || (*at == ':' && at[1] == '/') ||
                        (*at == '.' && at > clean.text && at[-1] == 'w');
        if (strchr("\\`*_[]<>|~&$!#", *at))
            fputc('\\', out);
        fputc(*at, out);
        fputs(may_link ? "&#8288;" : "", out);
    }
}

static void print_place(FILE *out, const json_t *summary, const char *region, const char *target)
{
    print_text(out, region);
    if (summary_target_count(summary) > 1) {
        fputs(" / ", out);
        print_text(out, target);
    }
}

static void print_row(FILE *out, const json_t *group)
{
    static const char *const cells[][2] = {{"ttft_ms", "p50"},
                                           {"ttft_ms", "p95"},
                                           {"ttft_ms", "p99"},
                                           {"tpot_ms", "p50"},
                                           {"e2e_ms", "p95"}};
    fprintf(out, " | %s of %s", label_count(field_number(group, "ok")).text,
            label_count(field_number(group, "requests") + field_number(group, "unsent")).text);
    for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
        fprintf(out, " | %s",
                label_value(field_or_nan(json_object_get(group, cells[i][0]), cells[i][1])).text);
    fprintf(out, " | %s | %s |\n", label_value(field_number(group, "requests_per_s")).text,
            label_value(field_number(group, "output_tokens_per_s")).text);
}

static void print_regions(FILE *out, const json_t *summary)
{
    fputs("| Region (times in ms) | ok | TTFT p50 | TTFT p95 | TTFT p99 | TPOT p50 |"
          " End-to-end p95 | req/s | tokens/s |\n"
          "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n",
          out);
    for (size_t target = 0; target < summary_target_count(summary); target++) {
        const json_t *groups = summary_target(summary, target);
        json_t *rows = json_copy(json_object_get(groups, "regions"));
        if (json_object_size(rows) > 1)
            json_object_set(rows, "all regions", json_object_get(groups, "all"));
        const char *region = NULL;
        json_t *group = NULL;
        json_object_foreach (rows, region, group) {
            fputs("| ", out);
            print_place(out, summary, region, summary_target_name(summary, target));
            print_row(out, group);
        }
        json_decref(rows);
    }
    fputc('\n', out);
}

static void print_errors(FILE *out, const json_t *summary, size_t target)
{
    const json_t *all = json_object_get(summary_target(summary, target), "all");
    const char *cause = NULL;
    json_t *example = NULL;
    json_object_foreach (json_object_get(all, "error_examples"), cause, example) {
        fprintf(out, "- **%s failed**", label_count(field_number(example, "count")).text);
        if (summary_target_count(summary) > 1) {
            fputs(" for ", out);
            print_text(out, summary_target_name(summary, target));
        }
        fputs(" with ", out);
        print_text(out, cause);
        fputs(": ", out);
        print_text(out, field_text(example, "message"));
        fputc('\n', out);
    }
}

static void print_conclusions(FILE *out, const json_t *summary)
{
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(summary, "slo"), i, item) {
        fputs(field_flag(item, "met") ? "- Met: " : "- **Missed:** ", out);
        print_text(out, field_text(item, "rule"));
        fputs(" in ", out);
        print_place(out, summary, field_text(item, "region"), field_text(item, "target"));
        fprintf(out, " (%s%s)\n",
                field_is_set(item, "value") ? label_value(field_number(item, "value")).text
                                            : "no value",
                field_is_set(item, "value") ? field_text(item, "unit") : "");
    }
    for (size_t target = 0; target < summary_target_count(summary); target++)
        print_errors(out, summary, target);
    json_array_foreach (json_object_get(summary, "findings"), i, item) {
        fprintf(out, "- `%s`: ", field_text(item, "code"));
        print_text(out, field_text(item, "text"));
        fputc('\n', out);
    }
}

void markdown_print(FILE *out, const json_t *summary)
{
    struct buffer verdict = {0};
    headline_describe(&verdict, summary);
    fputs("### ttfleet: ", out);
    print_text(out, field_text(json_object_get(summary, "run"), "name"));
    fputs("\n\n**", out);
    print_text(out, buffer_text(&verdict));
    fputs("**\n\n", out);
    buffer_fini(&verdict);
    /* No line of these starts with text from outside, so none can close the fence. */
    if (json_object_get(summary, "sweep")) {
        fputs("```text\n", out);
        sweep_print(out, summary);
    } else {
        print_regions(out, summary);
        print_conclusions(out, summary);
        fputs("\n```text\n", out);
        heading_print(out, summary);
    }
    fputs("```\n", out);
}

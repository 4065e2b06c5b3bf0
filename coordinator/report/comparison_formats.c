#include "coordinator/report/comparison_formats.h"

#include "coordinator/report/comparison_json.h"
#include "coordinator/report/comparison_table.h"
#include "coordinator/report/escaped_text.h"
#include "coordinator/report/html_page.h"

/* The build makes these from coordinator/web/comparison/. */
extern const char COMPARISON_SCRIPT[];
extern const char COMPARISON_STYLE[];

bool comparison_formats_find(const char *name, enum output_format *format)
{
    struct error unused;
    return formats_find(name, format, &unused) &&
           (*format == OUTPUT_TABLE || *format == OUTPUT_JSON || *format == OUTPUT_HTML ||
            *format == OUTPUT_MARKDOWN);
}

static void print_page(FILE *out, const struct comparison *comparison)
{
    static const struct html_page page = {.style = COMPARISON_STYLE, .script = COMPARISON_SCRIPT};
    json_t *json = comparison_to_json(comparison);
    html_page_print(out, &page, json);
    json_decref(json);
}

static void print_markdown_answer(FILE *out, const struct comparison_answer *answer,
                                  bool names_target)
{
    fputs("**", out);
    if (names_target) {
        print_markdown_text(out, answer->target);
        fputs(": ", out);
    }
    print_markdown_text(out, answer->text);
    fputs("**\n\n", out);
    for (size_t i = 0; i < answer->statement_count; i++) {
        fputs("- ", out);
        print_markdown_text(out, answer->statements[i].label);
        fputs(": ", out);
        print_markdown_text(out, answer->statements[i].text);
        fputc('\n', out);
    }
    fputc('\n', out);
}

/* No line of the tables holds text from outside alone, so none can close the fence. */
static void print_markdown(FILE *out, const struct comparison *comparison)
{
    fputs("### ttfleet compare\n\n", out);
    if (comparison->gate_count > 0)
        fputs(comparison_passed(comparison) ? "Every gate passed.\n\n" : "**A gate failed.**\n\n",
              out);
    for (size_t i = 0; i < comparison->answer_count; i++)
        print_markdown_answer(out, &comparison->answers[i], comparison->answer_count > 1);
    fputs("```text\n", out);
    comparison_print_tables(out, comparison);
    fputs("```\n", out);
}

void comparison_formats_print(FILE *out, enum output_format format,
                              const struct comparison *comparison)
{
    if (format == OUTPUT_HTML)
        print_page(out, comparison);
    else if (format == OUTPUT_MARKDOWN)
        print_markdown(out, comparison);
    else
        comparison_print(out, comparison);
}

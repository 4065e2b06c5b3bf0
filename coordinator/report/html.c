#include "coordinator/report/html.h"

#include "coordinator/report/history_json.h"
#include "coordinator/report/html_page.h"
#include "coordinator/report/report_page_data.h"

/* The build makes these from coordinator/web/. */
extern const char REPORT_SCRIPT[], REPORT_STYLE[];
extern const char HISTORY_SCRIPT[], HISTORY_STYLE[];
extern const char APP_SCRIPT[], APP_STYLE[];

static const struct html_page REPORT_PAGE = {.style = REPORT_STYLE, .script = REPORT_SCRIPT};

static const struct html_page HISTORY_PAGE = {.style = HISTORY_STYLE, .script = HISTORY_SCRIPT};

static const struct html_page APP_PAGE = {
    .style = APP_STYLE, .script = APP_SCRIPT, .calls_api = true};

json_t *html_report_data(const struct summary *summary)
{
    return report_page_data(summary, &REPORT_PAGE);
}

void html_print(FILE *out, const struct summary *summary)
{
    json_t *data = html_report_data(summary);
    html_page_print(out, &REPORT_PAGE, data);
    json_decref(data);
}

void html_print_history(FILE *out, const struct history *history)
{
    json_t *data = history_to_json(history);
    html_page_print(out, &HISTORY_PAGE, data);
    json_decref(data);
}

void html_print_app(FILE *out)
{
    html_page_print(out, &APP_PAGE, json_null());
}

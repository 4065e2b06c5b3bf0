#include "coordinator/import/log_access.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* 10.0.0.7 - - [10/Oct/2024:13:55:36 +0200] "POST /v1/chat/completions HTTP/1.1" 200 512 */
struct access_line {
    char time[32];
    char method[16];
    char path[256];
};

static bool parse_line(const char *text, struct access_line *line)
{
    const char *time = strstr(text, " [");
    int time_end = 0;
    struct date date;
    *line = (struct access_line){0};
    if (!time || memchr(text, '"', (size_t)(time - text)))
        return false;
    sscanf(time, " [%31[^]]] \"%n%15s %255[^ ?]", line->time, &time_end, line->method, line->path);
    return time_end > 0 && date_parse(line->time, &date);
}

bool log_access_opens(struct span start)
{
    start = span_trimmed(start);
    char *first = memory_checked(strndup(start.length ? start.data : "", MIN(start.length, 1024)));
    first[strcspn(first, "\r\n")] = '\0';
    struct access_line line;
    bool is_access_log = parse_line(first, &line);
    free(first);
    return is_access_log;
}

static bool is_chat_call(const struct access_line *line)
{
    static const char *const other_endings[] = {"/embeddings", "/embed",        "/rerank",
                                                "/tokenize",   "/count_tokens", "/moderations"};
    bool is_chat = text_equals(line->method, "POST");
    for (size_t i = 0; i < ARRAY_LENGTH(other_endings); i++)
        is_chat &= !text_ends_with(line->path, other_endings[i]);
    return is_chat;
}

static bool add_line(struct trace_entries *entries, const char *text, int64_t *other_requests,
                     struct error *error)
{
    struct access_line line;
    if (!parse_line(text, &line))
        return FAIL(error, "this is not a line of an access log, as the first one is");
    if (!is_chat_call(&line)) {
        (*other_requests)++;
        return true;
    }
    json_t *time = json_string_nocheck(line.time);
    struct trace_request request = {.time = time, .time_name = "the time"};
    bool valid = trace_entries_add(entries, &request, error);
    json_decref(time);
    return valid;
}

/* Its times are whole seconds, which would make a burst of each second's requests. */
static void spread_over_seconds(struct trace_entries *entries)
{
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        int64_t second_us = entries->list[first].time.as_read.unix_us[0];
        while (end < entries->count && entries->list[end].time.as_read.unix_us[0] == second_us)
            end++;
        for (size_t i = first; i < end; i++) {
            int64_t offset_us = (int64_t)((i - first) * 1000000 / (end - first));
            for (enum date_order order = MONTH_FIRST; order < DATE_ORDERS; order++)
                entries->list[i].time.as_read.unix_us[order] += offset_us;
        }
    }
}

static bool check_options(const struct trace_options *options, struct error *error)
{
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        if (options->named.of_role[role])
            return FAIL(error, "an access log has no columns for `fields` to name");
    }
    if (options->sends_content)
        return FAIL(error, "an access log has no text for `content` to send");
    return options->has_prompt_length ||
           FAIL(error, "an access log has only times; give the length of its prompts with "
                       "`prompt.tokens` or --prompt-tokens");
}

bool log_access_read(struct text_file *file, struct trace_entries *entries, struct error *error)
{
    struct reading *reading = &entries->facts->reading;
    if (!check_options(entries->options, error))
        return FAIL(error, "%s: %s", text_file_name(file), error->text);
    int64_t other_requests = 0;
    struct span line;
    enum line_result result = text_file_next(file, &line, error);
    for (; result == LINE_READ; result = text_file_next(file, &line, error)) {
        if (span_trimmed(line).length > 0 && !add_line(entries, line.data, &other_requests, error))
            return FAIL(error, "%s:%zu: %s", text_file_name(file), text_file_line_number(file),
                        error->text);
    }
    spread_over_seconds(entries);
    reading->format = "access log";
    reading_remark(reading, "the requests of each second are spread evenly over it");
    reading_remark_count(reading, "requests that are not a POST for chat, left out",
                         other_requests);
    return result == LINE_END;
}

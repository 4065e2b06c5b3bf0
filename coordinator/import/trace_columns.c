#include "coordinator/import/trace_columns.h"

#include "common/plan/packed_trace.h"

enum {
    BAILIAN_BLOCK_TOKENS = 16
};

/* A time, then LiteLLM's mark, then the names of a prompt's length. */
static const char *const HEADER_COLUMNS[] = {
    "timestamp",   "calltype",          "inputlength",      "contexttokens",    "requesttokens",
    "inputtokens", "prompttokenscount", "inputtokenscount", "askedinputtokens", NULL};
#define INPUT_COLUMNS (&HEADER_COLUMNS[2])
static const char *const OUTPUT_COLUMNS[] = {
    "outputlength",      "generatedtokens",       "responsetokens",    "outputtokens",
    "outputtokenscount", "completiontokenscount", "askedoutputtokens", NULL};
static const char *const TIME_COLUMNS[] = {"timestamp", "relativetimestamp", "due", NULL};
static const char *const HASH_ID_COLUMNS[] = {"hashids", NULL};

static const char *const *const USUAL_COLUMNS[ROLE_COUNT] = {
    [ROLE_TIME] = TIME_COLUMNS,
    [ROLE_INPUT_TOKENS] = INPUT_COLUMNS,
    [ROLE_OUTPUT_TOKENS] = OUTPUT_COLUMNS,
    [ROLE_HASH_IDS] = HASH_ID_COLUMNS,
};

const char *const *trace_columns_of_header(bool needs_no_lengths)
{
    return &HEADER_COLUMNS[needs_no_lengths ? 0 : 1];
}

bool trace_columns_has_input(const struct row *row)
{
    return row_find_any(row, INPUT_COLUMNS) != NULL;
}

bool trace_columns_are_usual(json_t *object)
{
    struct row row;
    row_init(&row, object, NULL);
    bool are_usual = row_find_any(&row, TIME_COLUMNS) && trace_columns_has_input(&row);
    row_discard(&row);
    return are_usual;
}

bool trace_columns_is_own_record(const struct row *row)
{
    return row_has_column(row, "due") && row_find(row, "status");
}

static bool is_failed_record(const struct row *row)
{
    if (!trace_columns_is_own_record(row))
        return false;
    const char *status = json_string_value(row_find(row, "status")->value);
    return !status || !text_equals(status, "ok");
}

struct trace_cell trace_columns_take(const struct row *row, const struct named_columns *named,
                                     enum field_role role)
{
    if (named->of_role[role]) {
        const char *name = json_string_value(json_array_get(named->of_role[role], 0));
        return (struct trace_cell){name ? row_take_named(row, name, role) : NULL, name};
    }
    struct row_field *field = NULL;
    if (role == ROLE_OUTPUT_TOKENS && is_failed_record(row))
        field = row_find(row, "askedoutputtokens");
    if (!field && USUAL_COLUMNS[role])
        field = row_find_any(row, USUAL_COLUMNS[role]);
    return (struct trace_cell){row_take(row, field, role), field ? field->name.text : ""};
}

struct trace_format trace_columns_format(const struct row *row, const struct named_columns *named)
{
    struct trace_format format = {TIMES_IN_SECONDS, TRACE_BLOCK_TOKENS, false};
    if (row_has_column(row, "chatid") && row_has_column(row, "inputlength"))
        format.block_tokens = BAILIAN_BLOCK_TOKENS;
    else if (row_has_column(row, "inputlength"))
        format = (struct trace_format){TIMES_OF_MOONCAKE, TRACE_BLOCK_TOKENS, true};
    else if (row_has_column(row, "contexttokens"))
        format.times = TIMES_OF_AZURE;
    if (named->of_role[ROLE_TIME] || named->of_role[ROLE_INPUT_TOKENS])
        format.times = TIMES_UNKNOWN;
    if (named->of_role[ROLE_OUTPUT_TOKENS])
        format.may_lack_output = true;
    return format;
}

bool trace_columns_refuse(const struct column_list *columns, const char *problem,
                          struct error *error)
{
    return FAIL(error,
                "%s; its columns are: %s. Name them in the spec, as in `load: {trace: {file: FILE, "
                "time_unit: s, fields: {time: COLUMN, input_tokens: COLUMN, output_tokens: "
                "COLUMN}}}`",
                problem, columns->text);
}

bool trace_columns_refuse_row(const struct row *row, enum field_role role, struct error *error)
{
    static const char *const nesting_columns[] = {"requests", "spans", "data", NULL};
    static const char *const text_columns[] = {"textinput", "text",    "texts",  "turns",
                                               "messages",  "payload", "prompt", NULL};
    static const char *const problems[ROLE_COUNT] = {
        [ROLE_TIME] = "no time",
        [ROLE_INPUT_TOKENS] = "no count of tokens for the prompt, and no `prompt.tokens`",
        [ROLE_OUTPUT_TOKENS] = "no count of tokens for the answer, and no `output.tokens`",
    };
    struct column_list columns = row_list_columns(row);
    const struct row_field *nested = row_find_any(row, nesting_columns);
    if (nested && json_is_array(nested->value))
        return FAIL(error,
                    "it has its requests in a list under `%s`, and a trace needs a row for each; "
                    "its columns are: %s",
                    nested->written_name, columns.text);
    if (role == ROLE_INPUT_TOKENS && row_find_any(row, text_columns))
        return trace_columns_refuse(&columns,
                                    "this row has text and no count of its tokens; to send the "
                                    "text, name its column as `prompt` in `fields`",
                                    error);
    return trace_columns_refuse(&columns, problems[role], error);
}

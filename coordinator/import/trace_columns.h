/* coordinator/import/trace_columns.h: which fields of a trace's row hold its time and its lengths,
 * by the names of the known formats or by those that the spec gives. */
#pragma once

#include "common/error.h"
#include "coordinator/import/row.h"
#include "coordinator/import/trace_times.h"

/* The normalized names by which a header is known; NULL-terminated. */
const char *const *trace_columns_of_header(bool needs_no_lengths);

/* Whether the row has a prompt's length under a usual name. */
bool trace_columns_has_input(const struct row *row);

/* Whether the object has a time and a prompt's length under usual names. Its other fields do not
 * make such a row one of a log or of a conversation. */
bool trace_columns_are_usual(json_t *object);

struct trace_cell {
    const json_t *value; /* NULL if the row has none */
    const char *name;    /* for messages */
};

/* Takes the one column of that role. */
struct trace_cell trace_columns_take(const struct row *row, const struct named_columns *named,
                                     enum field_role role);

/* What a trace's first row shows of its format. Call it before anything is taken. */
struct trace_format {
    enum time_convention times;
    int64_t block_tokens; /* the usual size */
    bool may_lack_output; /* its rows need no output length */
};
struct trace_format trace_columns_format(const struct row *row, const struct named_columns *named);

/* Whether the row is one of ttfleet's own records. */
bool trace_columns_is_own_record(const struct row *row);

/* Fails with the columns that were seen, and the key that says which of them to use. */
bool trace_columns_refuse(const struct column_list *columns, const char *problem,
                          struct error *error);

/* The same for a row that lacks the field of that role. */
bool trace_columns_refuse_row(const struct row *row, enum field_role role, struct error *error);

#include "coordinator/api/history_names_handler.h"

#include "common/json_fields.h"
#include "coordinator/store/history_names.h"
#include "coordinator/store/store.h"

enum {
    USUAL_LIMIT = 50
};

static json_t *describe_name(const struct history_name *name)
{
    return json_pack("{ss sb sf}", "name", name->name, "is_scheduled", name->is_scheduled,
                     "last_at", (double)name->last_us / 1e6);
}

enum http_status store_handle_history_names(const struct store_context *store,
                                            struct exchange *exchange)
{
    int64_t limit = USUAL_LIMIT;
    if (!exchange_read_limit(exchange, &limit))
        return HTTP_BAD_REQUEST;
    struct history_name_filter filter = {
        .name = field_text(exchange->parameters, "name"),
        .search = field_text(exchange->parameters, "search"),
        .limit = limit + 1,
    };
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, &exchange->error);
    GPtrArray *names = database ? history_names_read(database, filter, &exchange->error) : NULL;
    store_close(database);
    if (!names)
        return HTTP_INTERNAL_ERROR;
    json_t *described = json_array();
    for (guint i = 0; i < names->len && i < limit; i++)
        json_array_append_new(described, describe_name(names->pdata[i]));
    exchange->answer = json_pack("{so sb}", "names", described, "has_more", names->len > limit);
    g_ptr_array_unref(names);
    return HTTP_OK;
}

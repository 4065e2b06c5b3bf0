#include "coordinator/report/invite_list.h"

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/pki/authority.h"
#include "coordinator/report/terminal.h"

enum {
    NAME_COLUMNS = 20,
    TIME_COLUMNS = 25
};

json_t *invite_list_describe(const GArray *invites)
{
    json_t *described = json_array();
    for (guint i = 0; i < invites->len; i++) {
        const struct issued_invite *issued = &g_array_index(invites, struct issued_invite, i);
        json_array_append_new(described, json_pack("{ss ss sI sb}", "name", issued->identity.name,
                                                   "region", issued->identity.region, "made_at",
                                                   (json_int_t)issued->made_at_s, "revoked",
                                                   issued->is_revoked));
    }
    return json_pack("{so}", "invites", described);
}

void invite_list_print(FILE *out, const json_t *listing)
{
    size_t i = 0;
    const json_t *issued = NULL;
    fprintf(out, "%-*s%-*s%-*sstate\n", NAME_COLUMNS, "invite", NAME_COLUMNS, "region",
            TIME_COLUMNS, "made");
    json_array_foreach (json_object_get(listing, "invites"), i, issued) {
        terminal_column(out, field_text(issued, "name"), NAME_COLUMNS);
        terminal_column(out, field_text(issued, "region"), NAME_COLUMNS);
        terminal_column(out, label_time(field_number(issued, "made_at")).text, TIME_COLUMNS);
        fputs(field_flag(issued, "revoked") ? "revoked\n" : "valid\n", out);
    }
}

#include "common/plan/takeover.h"

#include "common/json_fields.h"
#include "common/text.h"

json_t *sequence_positions_to_json(const struct sequence_positions *positions)
{
    json_t *array = json_array();
    for (size_t i = 0; i < positions->count; i++) {
        json_t *fields = json_object();
        field_set_flag(fields, "warmup", positions->items[i].warmup);
        field_set_integer(fields, "conversation", positions->items[i].conversation);
        field_set_flag(fields, "may_skip_turns", positions->items[i].may_skip_turns);
        json_array_append_new(array, fields);
    }
    return array;
}

struct sequence_positions sequence_positions_from_json(const json_t *array)
{
    struct sequence_positions positions = {0};
    while (positions.count < json_array_size(array) && positions.count < MAX_TARGETS) {
        const json_t *fields = json_array_get(array, positions.count);
        positions.items[positions.count++] = (struct sequence_position){
            .warmup = field_flag(fields, "warmup"),
            .conversation = field_integer(fields, "conversation"),
            .may_skip_turns = field_flag(fields, "may_skip_turns"),
        };
    }
    return positions;
}

json_t *takeover_to_json(const struct takeover *takeover)
{
    json_t *fields = json_object();
    field_set_text(fields, "source", takeover->source);
    field_set_integer(fields, "from_ns", takeover->from_ns);
    field_set_integer(fields, "first_conversation", takeover->first_conversation);
    field_set_integer(fields, "measuring_start_ns", takeover->measuring_start_ns);
    json_object_set_new(fields, "positions", sequence_positions_to_json(&takeover->positions));
    return fields;
}

struct takeover takeover_from_json(const json_t *fields)
{
    struct takeover takeover = {
        .from_ns = field_integer(fields, "from_ns"),
        .first_conversation = greatest(0, field_integer(fields, "first_conversation")),
        .measuring_start_ns = field_integer(fields, "measuring_start_ns"),
        .positions = sequence_positions_from_json(json_object_get(fields, "positions")),
    };
    text_clean(takeover.source, sizeof takeover.source, field_text(fields, "source"));
    return takeover;
}

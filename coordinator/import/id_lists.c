#include "coordinator/import/id_lists.h"

#include <math.h>
#include <string.h>

#include "common/plan/packing.h"
#include "coordinator/import/cell.h"

enum {
    MOST_DIGITS = 20 /* of an unsigned 64-bit hash */
};

static const char KEY[] = "\"hash_ids\"";
#define REFERENCE_KEY "packed at"

/* Packs ids one at a time, as trace_append_blocks does. */
struct run_packer {
    struct buffer *blocks;
    uint64_t next_id;
    uint64_t run;
    int64_t count;
};

static void end_run(struct run_packer *packer)
{
    if (packer->run == 0)
        return;
    buffer_append_varint(packer->blocks, packer->next_id - packer->run);
    buffer_append_varint(packer->blocks, packer->run);
    packer->count += (int64_t)packer->run;
    packer->run = 0;
}

static inline void add_id(struct run_packer *packer, uint64_t id)
{
    if (id != packer->next_id)
        end_run(packer);
    packer->next_id = id + 1;
    packer->run++;
}

static inline const char *skip_space(const char *at, size_t *line_ends)
{
    for (; *at == ' ' || *at == '\n' || *at == '\t'; at++)
        *line_ends += *at == '\n';
    return at;
}

/* `at` follows the opening bracket. Gives what follows the closing one, or NULL. */
static const char *pack_digits(const char *at, struct run_packer *packer, size_t *line_ends)
{
    for (;; at++) {
        if (*at < '0')
            at = skip_space(at, line_ends);
        const char *start = at;
        uint64_t id = 0;
        for (unsigned digit = 0; (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
            id = id * 10 + digit;
        if (at == start || at - start > MOST_DIGITS)
            return NULL;
        add_id(packer, id);
        if (*at != ',')
            break;
    }
    end_run(packer);
    at = skip_space(at, line_ends);
    return *at == ']' ? at + 1 : NULL;
}

/* `value` follows the key. Gives where the text goes on, which is there if it holds no such list.
 */
static const char *extract_list(struct id_lists *lists, const char *value)
{
    struct run_packer packer = {.blocks = &lists->blocks};
    size_t line_ends = 0;
    const char *colon = skip_space(value, &line_ends);
    const char *bracket = *colon == ':' ? skip_space(colon + 1, &line_ends) : "";
    buffer_clear(&lists->blocks);
    const char *end = *bracket == '[' ? pack_digits(bracket + 1, &packer, &line_ends) : NULL;
    if (!end)
        return value;
    buffer_format(&lists->text, ":{\"" REFERENCE_KEY "\":%zu}", lists->packed.length);
    for (size_t i = 0; i < line_ends; i++)
        buffer_append_byte(&lists->text, '\n');
    packing_append_number(&lists->packed, packer.count);
    packing_append_bytes(&lists->packed, buffer_span(&lists->blocks));
    return end;
}

void id_lists_extract(struct id_lists *lists, struct buffer *text)
{
    const char *rest = buffer_text(text);
    buffer_clear(&lists->packed);
    buffer_clear(&lists->text);
    for (const char *key = strstr(rest, KEY); key; key = strstr(rest, KEY)) {
        const char *value = key + strlen(KEY);
        buffer_append(&lists->text, rest, (size_t)(value - rest));
        rest = extract_list(lists, value);
    }
    buffer_append_text(&lists->text, rest);
    buffer_clear(text);
    buffer_append(text, lists->text.data, lists->text.length);
}

static bool follow_reference(const struct id_lists *lists, const json_t *offset,
                             struct id_list *list)
{
    if (!json_is_integer(offset) || (size_t)json_integer_value(offset) >= lists->packed.length)
        return false;
    struct span rest = span_after(buffer_span(&lists->packed), (size_t)json_integer_value(offset));
    return packing_take_number(&rest, INT64_MAX, &list->count) &&
           packing_take_bytes(&rest, &list->blocks);
}

static bool read_id(const json_t *value, uint64_t *id)
{
    struct number_style style = {0};
    double number = 0;
    if (json_is_integer(value)) {
        *id = (uint64_t)json_integer_value(value);
        return true;
    }
    if (!cell_read_number(value, &style, true, &number) || fabs(number) >= 0x1p53 ||
        number != floor(number))
        return false;
    *id = (uint64_t)llround(number);
    return true;
}

bool id_lists_read(struct id_lists *lists, const json_t *value, struct id_list *list)
{
    if (json_is_object(value))
        return follow_reference(lists, json_object_get(value, REFERENCE_KEY), list);
    struct run_packer packer = {.blocks = &lists->blocks};
    buffer_clear(&lists->blocks);
    for (size_t i = 0; i < json_array_size(value); i++) {
        uint64_t id = 0;
        if (!read_id(json_array_get(value, i), &id))
            return false;
        add_id(&packer, id);
    }
    end_run(&packer);
    *list = (struct id_list){buffer_span(&lists->blocks), packer.count};
    return !value || json_is_array(value);
}

void id_lists_fini(struct id_lists *lists)
{
    buffer_fini(&lists->packed);
    buffer_fini(&lists->blocks);
    buffer_fini(&lists->text);
}

static bool take_run(struct span *blocks, uint64_t *first_id, uint64_t *count)
{
    return span_take_varint(blocks, first_id) && span_take_varint(blocks, count);
}

/* A run is as long as it can be, so two lists part where their runs first differ. */
uint64_t id_lists_count_shared(struct span first, struct span second)
{
    uint64_t shared = 0;
    uint64_t ids[2];
    uint64_t counts[2];
    while (take_run(&first, &ids[0], &counts[0]) && take_run(&second, &ids[1], &counts[1]) &&
           ids[0] == ids[1]) {
        shared += counts[0] < counts[1] ? counts[0] : counts[1];
        if (counts[0] != counts[1])
            break;
    }
    return shared;
}

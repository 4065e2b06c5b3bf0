#include "common/plan/packing.h"

void packing_append_number(struct buffer *packed, int64_t number)
{
    buffer_append_varint(packed, (uint64_t)number);
}

void packing_append_bytes(struct buffer *packed, struct span bytes)
{
    buffer_append_varint(packed, bytes.length);
    buffer_append(packed, bytes.data, bytes.length);
}

bool packing_take_number(struct span *packed, int64_t highest, int64_t *number)
{
    uint64_t value = 0;
    if (!span_take_varint(packed, &value) || value > (uint64_t)highest)
        return false;
    *number = (int64_t)value;
    return true;
}

bool packing_take_bytes(struct span *packed, struct span *bytes)
{
    int64_t length = 0;
    if (!packing_take_number(packed, INT32_MAX, &length) || (size_t)length > packed->length)
        return false;
    *bytes = (struct span){packed->data, (size_t)length};
    *packed = span_after(*packed, bytes->length);
    return true;
}

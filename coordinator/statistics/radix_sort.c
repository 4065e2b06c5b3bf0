#include "coordinator/statistics/radix_sort.h"

#include <glib.h>
#include <string.h>

enum {
    MOST_INSERTED = 24,
    MOST_DIGIT_BITS = 10,
};

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

uint64_t sort_key_of_integer(int64_t number)
{
    return (uint64_t)number ^ SIGN_BIT;
}

uint64_t sort_key_of_double(double number)
{
    uint64_t bits = 0;
    if (number != 0) /* -0 equals 0 */
        memcpy(&bits, &number, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static void insertion_sort(struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* The leading bits of a key's distance from the least one. */
struct digit {
    uint64_t least_key;
    int shift;
    size_t count; /* of the values that it can have; 1 if all keys are equal */
};

static int bit_length(uint64_t number)
{
    return number == 0 ? 0 : 64 - __builtin_clzll(number);
}

static struct digit leading_digit(const struct sort_item *items, size_t count)
{
    uint64_t least_key = items[0].key;
    uint64_t greatest_key = items[0].key;
    for (size_t i = 1; i < count; i++) {
        least_key = MIN(least_key, items[i].key);
        greatest_key = MAX(greatest_key, items[i].key);
    }
    uint64_t range = greatest_key - least_key;
    int digit_bits = MIN(MOST_DIGIT_BITS, bit_length(count));
    int shift = MAX(0, bit_length(range) - digit_bits);
    return (struct digit){least_key, shift, (range >> shift) + 1};
}

static size_t digit_of(struct sort_item item, struct digit digit)
{
    return (item.key - digit.least_key) >> digit.shift;
}

/* Orders the items by their leading digit, and then each large bucket by its own. */
static void distribute(struct sort_item *items, struct sort_item *spare, size_t count)
{
    struct digit digit = leading_digit(items, count);
    if (digit.count == 1)
        return;
    size_t *places = g_new0(size_t, digit.count + 1);
    for (size_t i = 0; i < count; i++)
        places[digit_of(items[i], digit) + 1]++;
    for (size_t bucket = 1; bucket < digit.count; bucket++)
        places[bucket] += places[bucket - 1];
    for (size_t i = 0; i < count; i++)
        spare[places[digit_of(items[i], digit)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t bucket = 0, first = 0; bucket < digit.count; first = places[bucket++]) {
        if (places[bucket] - first > MOST_INSERTED)
            distribute(items + first, spare, places[bucket] - first);
    }
    g_free(places);
}

void radix_sort(struct sort_item *items, size_t count)
{
    if (count > MOST_INSERTED) {
        struct sort_item *spare = g_new(struct sort_item, count);
        distribute(items, spare, count);
        g_free(spare);
    }
    insertion_sort(items, count);
}

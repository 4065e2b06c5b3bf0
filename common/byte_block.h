/* common/byte_block.h: sixteen bytes at a time, for scans of long text.
 *
 * The compiler's vector extension applies an operator to each byte, on any processor. A comparison
 * gives a mask: 0xff for each byte where it holds, and 0 elsewhere. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef unsigned char byte_block __attribute__((vector_size(16)));
typedef signed char byte_mask __attribute__((vector_size(16)));

static inline byte_block byte_block_at(const char *bytes)
{
    byte_block block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

/* The first (0) or second (1) eight bytes, with the earliest as the lowest. */
static inline uint64_t byte_mask_half(byte_mask mask, size_t half)
{
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    return le64toh(halves[half]);
}

static inline bool byte_mask_has_any(byte_mask mask)
{
    return (byte_mask_half(mask, 0) | byte_mask_half(mask, 1)) != 0;
}

/* The position of the first byte that is set, of which there must be one. */
static inline size_t byte_mask_first(byte_mask mask)
{
    size_t half = byte_mask_half(mask, 0) == 0;
    return half * sizeof(uint64_t) + (size_t)__builtin_ctzll(byte_mask_half(mask, half)) / 8;
}

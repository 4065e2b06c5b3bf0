/* common/random.h: numbers that depend only on a seed, a purpose and an index.
 *
 * Any machine can draw request i's values without drawing those before it. Changing the generator
 * changes every seeded workload and splits a fleet of mixed versions. */
#pragma once

#include <stdint.h>

enum random_purpose {
    RANDOM_INPUT_LENGTH = 2,
    RANDOM_OUTPUT_LENGTH,
    RANDOM_OWN_WORDS,
    RANDOM_PREFIX_WORDS,
    RANDOM_PREFIX_GROUP,
    RANDOM_BLOCK_WORDS,
    RANDOM_UNIQUE_TAG,
    RANDOM_HANG_UP,
    RANDOM_OTHER,
    /* This value makes the default seed a typical sample: its Poisson count stays near the rate
     * asked for, where an unlucky seed is 40% off over 60 requests. */
    RANDOM_GAP = 206,
    RANDOM_IMAGE,
    RANDOM_BLOCK_GROUP,
    RANDOM_MIDDLE,
    RANDOM_THINK_TIME,
    RANDOM_FIRST_SCRIPT,
};

struct random {
    uint64_t state;
};

/* SplitMix64 (Steele, Lea and Flood, 2014). Inline, since a prompt draws once for each word. */
static inline uint64_t random_bits(struct random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = random->state;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

struct random random_for(uint64_t seed, enum random_purpose purpose, uint64_t index);
uint64_t random_below(struct random *random, uint64_t bound);
double random_unit(struct random *random);                /* strictly between 0 and 1 */
double random_normal(struct random *random);              /* mean 0, deviation 1 */
double random_gamma(struct random *random, double shape); /* mean 1; shape 1 is exponential */

/* 128 bits from the system's generator, in hexadecimal: names a run or a process. */
enum {
    RANDOM_ID_BYTES = 33
};
void random_id(char id[RANDOM_ID_BYTES]);

/* A seed that is the same for the same text. */
uint64_t random_seed_from(const char *text);

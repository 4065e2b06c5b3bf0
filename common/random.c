#include "common/random.h"

#include <math.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"

static uint64_t absorb(uint64_t state, uint64_t value)
{
    struct random random = {state ^ value};
    return random_bits(&random);
}

struct random random_for(uint64_t seed, enum random_purpose purpose, uint64_t index)
{
    return (struct random){absorb(absorb(absorb(0, seed), purpose), index)};
}

uint64_t random_seed_from(const char *text)
{
    uint64_t seed = 0;
    for (; *text; text++)
        seed = absorb(seed, (unsigned char)*text);
    return seed;
}

uint64_t random_below(struct random *random, uint64_t bound)
{
    return random_bits(random) % bound;
}

double random_unit(struct random *random)
{
    return ((double)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

/* Box and Muller, 1958. */
double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

/* Marsaglia and Tsang, 2000, for a shape of at least 1 and a scale of 1. */
static double standard_gamma(struct random *random, double shape)
{
    double base = shape - 1.0 / 3;
    for (;;) {
        double normal = random_normal(random);
        double cube = pow(1 + normal / sqrt(9 * base), 3);
        if (cube > 0 &&
            log(random_unit(random)) < normal * normal / 2 + base * (1 - cube + log(cube)))
            return base * cube;
    }
}

double random_gamma(struct random *random, double shape)
{
    if (shape == 1)
        return -log(random_unit(random));
    if (shape > 1)
        return standard_gamma(random, shape) / shape;
    double boosted = standard_gamma(random, shape + 1);
    return boosted * pow(random_unit(random), 1 / shape) / shape;
}

void random_id(char id[RANDOM_ID_BYTES])
{
    unsigned char bytes[RANDOM_ID_BYTES / 2];
    if (RAND_bytes(bytes, sizeof bytes) != 1) {
        log_line("the system gives no random numbers");
        abort();
    }
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(id + 2 * i, 3, "%02x", bytes[i]);
}

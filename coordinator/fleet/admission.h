/* coordinator/fleet/admission.h: decides whether a peer that dialled in is an agent of this fleet,
 * and which. With TLS, its name and region are its certificate's, whatever its hello says. */
#pragma once

#include "common/credentials.h"
#include "common/random.h"
#include "common/wire/message.h"

/* Both are NULL without TLS. */
struct gate {
    const char *fleet_folder;
    const struct credentials *credentials;
};

/* A zeroed struct awaits a hello. */
struct applicant {
    char process[RANDOM_ID_BYTES];
    char challenge[RANDOM_ID_BYTES];
    struct identity identity;
    char timezone[NAME_BYTES]; /* may be empty */
};

enum admission {
    ADMISSION_CHALLENGE, /* send it applicant->challenge, and come back with its answer */
    ADMISSION_WELCOME,
    ADMISSION_REFUSE,
};

enum admission admission_step(const struct gate *gate, struct applicant *applicant,
                              const struct message *message, struct error *refusal);

/* For an agent that was admitted earlier, too. */
bool admission_is_revoked(const struct gate *gate, const struct applicant *applicant,
                          struct error *refusal);

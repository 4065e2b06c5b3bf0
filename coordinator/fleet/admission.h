/* coordinator/fleet/admission.h: the handshake that decides whether a peer is an agent of this
 * fleet, and which one.
 *
 * The peer sends a hello. With TLS it must then sign a challenge, and its name and region are those
 * in its certificate, whatever its hello says. */
#pragma once

#include "common/credentials.h"
#include "common/random.h"
#include "common/wire/message.h"

/* Without TLS both are NULL, and any valid hello is enough. */
struct admission_policy {
    const char *fleet_folder;
    const struct credentials *credentials; /* the coordinator's */
};

/* What the handshake has learned about a peer. A zeroed struct awaits its hello. */
struct agent_info {
    char process[RANDOM_ID_BYTES];   /* a random id, new each time that the agent starts */
    char challenge[RANDOM_ID_BYTES]; /* empty until one is sent */
    struct identity identity;
    char timezone[NAME_BYTES]; /* may be empty */
    char version[NAME_BYTES];  /* of its program, as it says; may be empty */
};

enum admission {
    ADMISSION_CHALLENGE, /* send it agent->challenge, and call again with its answer */
    ADMISSION_WELCOME,
    ADMISSION_REFUSE, /* `refusal` says why */
};

/* Takes the peer's next message. */
enum admission admission_step(const struct admission_policy *policy, struct agent_info *agent,
                              const struct message *message, struct error *refusal);

/* Fails if the agent's invite is revoked, which may happen after it was admitted. */
bool admission_check_invite(const struct admission_policy *policy, const struct agent_info *agent,
                            struct error *refusal);

#include "agent/http/kept_socket.h"

#include <fcntl.h>
#include <poll.h>

int kept_socket(CURL *easy)
{
    curl_socket_t kept = CURL_SOCKET_BAD;
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &kept);
    return kept;
}

int kept_socket_duplicate(CURL *easy)
{
    int kept = kept_socket(easy);
    return kept < 0 ? -1 : fcntl(kept, F_DUPFD_CLOEXEC, 0);
}

bool kept_socket_was_closed(int socket)
{
    struct pollfd hang_up = {.fd = socket, .events = POLLRDHUP};
    return poll(&hang_up, 1, 0) > 0;
}

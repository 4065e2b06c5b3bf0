#include "agent/http/round_trip.h"

/* The C library's tcp_info lacks the newer fields, and cannot be included beside the kernel's. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

int64_t round_trip_us(int socket)
{
    struct tcp_info info = {.tcpi_min_rtt = UINT32_MAX};
    socklen_t size = sizeof info;
    if (socket < 0 || getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return -1;
    return info.tcpi_min_rtt == UINT32_MAX ? -1 : (int64_t)info.tcpi_min_rtt;
}

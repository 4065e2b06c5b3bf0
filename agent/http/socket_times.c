#include "agent/http/socket_times.h"

/* The C library's tcp_info lacks the newer fields, and cannot be included beside the kernel's. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "common/clock.h"

/* Two readings of the lead differ by less, and an error this small is lost in rounding. */
static const int64_t LEAST_STEP_NS = 2 * MICROSECOND_NS;

/* What an older kernel does not fill in reads as unknown, or as the worst case. */
static struct tcp_info read_info(int socket)
{
    struct tcp_info info = {.tcpi_min_rtt = UINT32_MAX, .tcpi_rcv_ooopack = UINT32_MAX};
    socklen_t size = sizeof info;
    if (socket >= 0)
        getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
}

int64_t socket_round_trip_us(int socket)
{
    uint32_t lowest_us = read_info(socket).tcpi_min_rtt;
    return lowest_us == UINT32_MAX ? -1 : (int64_t)lowest_us;
}

void socket_ask_for_arrivals(int socket)
{
    int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
}

int64_t step_watch_convert(struct step_watch *watch, int64_t wall_ns, int64_t wall_lead_ns,
                           int64_t now_ns)
{
    if (llabs(wall_lead_ns - watch->wall_lead_ns) > LEAST_STEP_NS)
        *watch = (struct step_watch){wall_lead_ns, now_ns};
    int64_t at_ns = wall_ns - wall_lead_ns;
    return at_ns > watch->noticed_ns && at_ns <= now_ns ? at_ns : 0;
}

/* A peek gives the stamp of the last packet that it touches, so it must cover them all. With
 * MSG_TRUNC nothing is copied. */
static int64_t peek_stamp_ns(int socket)
{
    static char never_written[256 * 1024];
    char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec room = {never_written, sizeof never_written};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(socket, &message, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
    const struct cmsghdr *note = CMSG_FIRSTHDR(&message);
    struct timespec stamp;
    if (length <= 0 || (size_t)length == sizeof never_written || !note ||
        note->cmsg_type != SCM_TIMESTAMPNS)
        return 0;
    memcpy(&stamp, CMSG_DATA(note), sizeof stamp);
    return stamp.tv_sec * SECOND_NS + stamp.tv_nsec;
}

struct socket_arrival socket_peek_arrival(int socket, struct step_watch *watch)
{
    struct tcp_info info = read_info(socket);
    /* After a loss, the last bytes may have come long before those ahead of them. */
    int64_t wall_ns = info.tcpi_rcv_ooopack == 0 ? peek_stamp_ns(socket) : 0;
    if (wall_ns == 0)
        return (struct socket_arrival){0};
    int64_t wall_lead_ns = clock_wall_lead_ns();
    return (struct socket_arrival){
        .at_ns = step_watch_convert(watch, wall_ns, wall_lead_ns, clock_monotonic_ns()),
        .bytes_so_far = info.tcpi_bytes_received,
    };
}

struct socket_arrival socket_confirm_arrival(int socket, struct socket_arrival arrival)
{
    uint64_t bytes_so_far = read_info(socket).tcpi_bytes_received;
    if (arrival.at_ns && bytes_so_far > 0 && bytes_so_far == arrival.bytes_so_far)
        return arrival;
    return (struct socket_arrival){clock_monotonic_ns(), bytes_so_far};
}

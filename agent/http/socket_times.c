#include "agent/http/socket_times.h"

/* The C library's tcp_info lacks the newer fields, and cannot be included beside the kernel's. */
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>

#include "common/clock.h"

/* Two readings of the wall clock's lead differ by less than this when there is no step, and an
 * error this small is lost in rounding. */
static const int64_t SMALLEST_STEP_NS = 2 * MICROSECOND_NS;

/* What an older kernel does not fill in reads as unknown, or as the worst case. */
static struct tcp_info read_info(int socket)
{
    struct tcp_info info = {.tcpi_min_rtt = UINT32_MAX, .tcpi_rcv_ooopack = OUT_OF_ORDER_UNKNOWN};
    socklen_t size = sizeof info;
    if (socket >= 0)
        getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
}

struct receive_counts socket_receive_counts(int socket)
{
    struct tcp_info info = read_info(socket);
    return (struct receive_counts){
        .at_ns = clock_monotonic_ns(),
        .bytes = info.tcpi_bytes_received,
        .packets = info.tcpi_data_segs_in,
        .out_of_order = info.tcpi_rcv_ooopack,
        .round_trip_us = info.tcpi_min_rtt == UINT32_MAX ? -1 : (int64_t)info.tcpi_min_rtt,
    };
}

bool socket_read_send_queue(int socket, struct send_queue *queue)
{
    int64_t now_ns = clock_monotonic_ns();
    /* In this order, an acknowledgement between the two calls can only make `written_bytes` too
     * low. */
    struct tcp_info info = read_info(socket);
    int unacknowledged_bytes = 0;
    if (info.tcpi_min_rtt == UINT32_MAX || ioctl(socket, SIOCOUTQ, &unacknowledged_bytes) != 0)
        return false;
    *queue = (struct send_queue){
        .at_ns = now_ns,
        .round_trip_ns = info.tcpi_min_rtt * MICROSECOND_NS,
        .segment_bytes = info.tcpi_snd_mss,
        .written_bytes = info.tcpi_bytes_acked + (uint64_t)unacknowledged_bytes,
        .unsent_bytes = (uint64_t)least(info.tcpi_notsent_bytes, unacknowledged_bytes),
        .acknowledged_bytes = info.tcpi_bytes_acked,
        .received_bytes = info.tcpi_bytes_received,
        .has_bytes_in_flight = info.tcpi_unacked > 0,
        .is_window_closed = info.tcpi_snd_wnd < info.tcpi_snd_mss,
    };
    return true;
}

void socket_enable_timestamps(int socket)
{
    int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
}

int64_t clock_step_detector_convert(struct clock_step_detector *detector, int64_t wall_ns,
                                    int64_t wall_lead_ns, int64_t now_ns)
{
    if (llabs(wall_lead_ns - detector->wall_lead_ns) > SMALLEST_STEP_NS)
        *detector = (struct clock_step_detector){wall_lead_ns, now_ns};
    int64_t at_ns = wall_ns - wall_lead_ns;
    return at_ns > detector->noticed_ns && at_ns <= now_ns ? at_ns : 0;
}

/* One quick reading shows that there was no step, unless the thread was interrupted in it. */
static int64_t convert_stamp(struct clock_step_detector *detector, struct timespec stamp)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t wall_lead_ns = detector->wall_lead_ns;
    if (llabs(clock_wall_ns() - now_ns - wall_lead_ns) > SMALLEST_STEP_NS)
        wall_lead_ns = clock_wall_lead_ns();
    return clock_step_detector_convert(detector, stamp.tv_sec * SECOND_NS + stamp.tv_nsec,
                                       wall_lead_ns, now_ns);
}

/* A peek gives the timestamp of the last packet that it touches, so it must cover them all. With
 * MSG_TRUNC nothing is copied. */
struct socket_peek socket_peek(int socket, struct clock_step_detector *detector)
{
    static char never_written[256 * 1024];
    char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec vector = {never_written, sizeof never_written};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(socket, &message, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
    struct socket_peek peek = {.length = (uint64_t)greatest(0, length)};
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (length <= 0 || (size_t)length == sizeof never_written || !header ||
        header->cmsg_type != SCM_TIMESTAMPNS)
        return peek;
    struct timespec stamp;
    memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
    peek.stamp_ns = convert_stamp(detector, stamp);
    return peek;
}

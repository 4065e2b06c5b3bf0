/* Linked into the programs that are built with ThreadSanitizer, in place of the C library's
 * syscall().
 *
 * libuv closes files with syscall(SYS_close), which ThreadSanitizer does not see. When another
 * thread is then given the same descriptor, the two threads seem to race on one file. Here those
 * calls go through close(), which it does see. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_ARGUMENTS = 6
};

typedef long syscall_function(long sysno, ...);

long syscall(long sysno, ...)
{
    long arguments[MAX_ARGUMENTS];
    va_list list;
    va_start(list, sysno);
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);

    if (sysno == SYS_close)
        return close((int)arguments[0]);
    syscall_function *original = (syscall_function *)dlsym(RTLD_NEXT, "syscall");
    return original(sysno, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                    arguments[5]);
}

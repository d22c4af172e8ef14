/*
 * Linked with all of jobmeter, this makes it skip the sleep between ticks and move its clocks on
 * instead, so that a million ticks take minutes. The names are those of the linker's --wrap.
 */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"

int real_clock_gettime(clockid_t clock, struct timespec *time) __asm__("__real_clock_gettime");
int hurried_clock_gettime(clockid_t clock, struct timespec *time) __asm__("__wrap_clock_gettime");
int real_ppoll(struct pollfd *sources, nfds_t count, const struct timespec *timeout,
               const sigset_t *mask) __asm__("__real_ppoll");
int hurried_ppoll(struct pollfd *sources, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask) __asm__("__wrap_ppoll");

/* Shorter waits are for another process's answer, which does not come any sooner. */
#define SHORTEST_SLEEP_NS (300 * JM_NS_PER_MS)

static atomic_llong skipped_ns;

static int64_t ns_of(const struct timespec *time)
{
    return time->tv_sec * JM_NS_PER_S + time->tv_nsec;
}

int hurried_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = real_clock_gettime(clock, time);
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME)
        *time = jm_timespec_of(ns_of(time) + skipped_ns);
    return result;
}

int hurried_ppoll(struct pollfd *sources, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask)
{
    if (!timeout || ns_of(timeout) < SHORTEST_SLEEP_NS)
        return real_ppoll(sources, count, timeout, mask);
    int ready = real_ppoll(sources, count, &(struct timespec){0}, mask);
    if (ready == 0)
        skipped_ns += ns_of(timeout);
    return ready;
}

/* The library's marks: one sender for the whole process. */
#include <errno.h>
#include <pthread.h>

#include "host/marks/sender.h"
#include "jobmeter/jobmeter.h"

static struct jm_mark_sender sender;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void start_anew_in_child(void)
{
    jm_marks_forget(&sender);
    release_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, release_lock, start_anew_in_child);
}

static void begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    take_lock();
}

static void finish(void)
{
    int callers_errno = errno;
    jm_marks_hand_over_if_due(&sender);
    errno = callers_errno;
    release_lock();
}

void jobmeter_phase(const char *name)
{
    begin();
    jm_mark_phase(&sender, name);
    finish();
}

void jobmeter_count(const char *name, double count)
{
    begin();
    if (name)
        jm_mark_count(&sender, name, count);
    finish();
}

/* A recorder may have come since the last search. */
__attribute__((destructor)) static void hand_over_at_exit(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    if (sender.own.magic)
        jm_marks_hand_over(&sender);
    release_lock();
}

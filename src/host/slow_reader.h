/* A thread for readings that can take long, such as those that run a device's firmware. */
#ifndef JM_HOST_SLOW_READER_H
#define JM_HOST_SLOW_READER_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Its owner embeds it, and sets the two callbacks. */
struct jm_slow_reader {
    void (*read)(struct jm_slow_reader *reader);
    void (*destroy)(struct jm_slow_reader *reader); /* by whichever thread lets go last */
    sem_t wanted;
    atomic_int users;
    atomic_bool is_fresh, is_closed;
    bool was_asked;
};

/* Close it whether or not it was started. */
bool jm_slow_reader_start(struct jm_slow_reader *reader);
/* It does not wait for a reading that is under way. */
void jm_slow_reader_close(struct jm_slow_reader *reader);

/* Whether a new reading has been made. Asks for the next unless one is still under way. */
bool jm_slow_reader_poll(struct jm_slow_reader *reader);

#endif

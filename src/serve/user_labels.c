#include "serve/user_labels.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/user_name.h"
#include "model/record.h"

#define PATIENCE_NS (3 * JM_NS_PER_S)
#define RETRY_NS (300 * JM_NS_PER_S)

enum {
    MOST_USERS = 65536
};

struct user {
    int uid;
    char name[64]; /* the number, until the name is found */
    bool wanted, answered, found;
    int64_t asked_ns;
};

struct jm_user_labels {
    pthread_mutex_t lock;
    pthread_cond_t work;
    JM_ARRAY(struct user) users;
    bool closed;
};

/* Lets go of the lock meanwhile, so the list may move. */
static void look_up(struct jm_user_labels *names, size_t index)
{
    struct user user = names->users.items[index];
    pthread_mutex_unlock(&names->lock);
    user.found = jm_look_up_user(user.uid, user.name, sizeof user.name);
    user.wanted = false;
    user.answered = true;
    pthread_mutex_lock(&names->lock);
    names->users.items[index] = user;
}

/* Nobody waits for this thread, so it frees what it shares. */
static void *answer(void *context)
{
    struct jm_user_labels *names = context;
    pthread_mutex_lock(&names->lock);
    while (!names->closed) {
        size_t next = 0;
        while (next < names->users.count && !names->users.items[next].wanted)
            next++;
        if (next < names->users.count)
            look_up(names, next);
        else
            pthread_cond_wait(&names->work, &names->lock);
    }
    pthread_mutex_unlock(&names->lock);
    free(names->users.items);
    free(names);
    return NULL;
}

struct jm_user_labels *jm_user_labels_open(void)
{
    pthread_t thread;
    struct jm_user_labels *names = malloc(sizeof *names);
    if (names)
        *names = (struct jm_user_labels){.lock = PTHREAD_MUTEX_INITIALIZER,
                                         .work = PTHREAD_COND_INITIALIZER};
    if (!names || jm_thread_start(&thread, answer, names) != 0) {
        free(names);
        return NULL;
    }
    pthread_detach(thread);
    return names;
}

void jm_user_labels_close(struct jm_user_labels *names)
{
    if (!names)
        return;
    pthread_mutex_lock(&names->lock);
    names->closed = true;
    pthread_cond_signal(&names->work);
    pthread_mutex_unlock(&names->lock);
}

/* A user who finds no room is named by number. */
static struct user *find_user(struct jm_user_labels *names, int uid, struct user *spare)
{
    for (size_t i = 0; i < names->users.count; i++)
        if (names->users.items[i].uid == uid)
            return &names->users.items[i];
    struct user *user = names->users.count < MOST_USERS ? JM_ARRAY_PUSH(&names->users) : NULL;
    *spare = (struct user){.uid = uid, .answered = !user};
    jm_text_format(spare->name, sizeof spare->name, "%u", (unsigned)uid);
    if (!user)
        return spare;
    *user = *spare;
    return user;
}

bool jm_user_labels_add(struct jm_user_labels *names, int uid, struct jm_labels *labels)
{
    if (uid == JM_NONE)
        return true;
    struct user spare;
    int64_t now_ns = jm_monotonic_ns();
    pthread_mutex_lock(&names->lock);
    struct user *user = find_user(names, uid, &spare);
    if (!user->found && !user->wanted && (!user->answered || now_ns - user->asked_ns > RETRY_NS)) {
        user->wanted = true;
        user->asked_ns = now_ns;
        pthread_cond_signal(&names->work);
    }
    bool settled = user->answered || now_ns - user->asked_ns > PATIENCE_NS;
    jm_labels_add(labels, "user", user->name);
    pthread_mutex_unlock(&names->lock);
    return settled;
}

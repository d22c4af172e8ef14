#include "launch/memory_opener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/thread.h"

static void *serve(void *argument)
{
    int socket = (int)(intptr_t)argument;
    for (pid_t pid; TEMP_FAILURE_RETRY(recv(socket, &pid, sizeof pid, 0)) == sizeof pid;) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", pid);
        int fd = pid == getpid() ? -1 : open(path, O_RDONLY | O_CLOEXEC);
        jm_send_with_descriptor(socket, &pid, sizeof pid, fd);
        jm_close(&fd);
    }
    return NULL;
}

void jm_memory_opener_start(int socket)
{
    pthread_t thread;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (jm_thread_start(&thread, serve, (void *)(intptr_t)socket) == 0)
        pthread_detach(thread);
    else
        close(socket);
}

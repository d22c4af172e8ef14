#include "launch/link.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"

void jm_link_send(int fd, const struct jm_link_message *message)
{
    send(fd, message, offsetof(struct jm_link_message, text) + strlen(message->text) + 1,
         MSG_NOSIGNAL);
}

void jm_link_say(int fd, const char *text)
{
    struct jm_link_message message = {.kind = JM_LINK_TEXT};
    do {
        size_t length = strnlen(text, sizeof message.text - 1);
        memcpy(message.text, text, length);
        message.text[length] = '\0';
        jm_link_send(fd, &message);
        text += length;
    } while (*text);
}

int jm_link_receive(int fd, struct jm_link_message *message)
{
    ssize_t length = recv(fd, message, sizeof *message, MSG_DONTWAIT);
    /* If the peer closed with messages unread, ECONNRESET comes before its own last messages. */
    if (length < 0 && errno == ECONNRESET)
        length = recv(fd, message, sizeof *message, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return -1;
    return length > 0;
}

bool jm_take_signal(int signal, siginfo_t *info, int64_t timeout_ns)
{
    sigset_t one;
    struct timespec timeout = jm_timespec_of(timeout_ns);
    sigemptyset(&one);
    sigaddset(&one, signal);
    return sigtimedwait(&one, info, &timeout) > 0;
}

#include "stream/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    MOST_SIBLINGS = 100000
};

static void add_as_one_part(struct jm_buffer *path, const char *text)
{
    for (; *text; text++)
        jm_buffer_add(path, *text == '/' ? "_" : text, 1);
}

static void expand(struct jm_buffer *path, const char *pattern, const struct jm_output_name *name)
{
    for (const char *at = pattern; *at; at++) {
        bool escape = at[0] == '%' && at[1] && strchr("jN%", at[1]);
        at += escape;
        if (escape && *at != '%')
            add_as_one_part(path, *at == 'j' ? name->job : name->node);
        else
            jm_buffer_add(path, at, 1);
    }
}

/* Writes `path` with `addition` before its extension. */
static int insert(char out[PATH_MAX], const char *path, const char *addition)
{
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(base, '.');
    int stem = (int)(dot && dot > base ? (size_t)(dot - path) : strlen(path));
    return snprintf(out, PATH_MAX, "%.*s%s%s", stem, path, addition, path + stem) < PATH_MAX ? 0
                                                                                             : -1;
}

/* O_EXCL also refuses a symbolic link, even a dangling one. */
static int create_new(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
}

static void create_unused(const char *wanted, const char *suffix, struct jm_output_file *file)
{
    errno = EEXIST;
    for (int sibling = 0; file->fd < 0 && errno == EEXIST && sibling < MOST_SIBLINGS; sibling++) {
        char addition[128];
        snprintf(addition, sizeof addition, sibling ? "%s.%d" : "%s", suffix, sibling);
        file->renamed = sibling > 0;
        if (insert(file->path, wanted, addition) == 0)
            file->fd = create_new(file->path);
        else
            errno = ENAMETOOLONG;
    }
    file->regular = true;
}

static void open_by_pattern(const struct jm_output_name *name, struct jm_buffer *path,
                            struct jm_output_file *file)
{
    struct stat status;
    expand(path, name->pattern ? name->pattern : "", name);
    bool exists = path->length && stat(path->bytes, &status) == 0;
    bool is_folder =
        exists ? S_ISDIR(status.st_mode) : !path->length || path->bytes[path->length - 1] == '/';
    if (is_folder) {
        jm_buffer_add_text(path, path->length && path->bytes[path->length - 1] != '/' ? "/" : "");
        expand(path, JM_DEFAULT_OUTPUT, name);
    }
    snprintf(file->path, sizeof file->path, "%s", path->failed ? "" : path->bytes);
    if (path->failed) {
        errno = ENOMEM;
    } else if (exists && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))) {
        file->fd = open(path->bytes, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        struct jm_buffer suffix = {0};
        if (name->one_per_node && !is_folder && !strstr(name->pattern, "%N"))
            expand(&suffix, "-%N", name);
        create_unused(path->bytes, suffix.bytes ? suffix.bytes : "", file);
        int cause = errno;
        jm_buffer_free(&suffix);
        errno = cause;
    }
}

int jm_output_create(const struct jm_output_name *name, struct jm_output_file *file,
                     struct jm_error *error)
{
    struct jm_buffer path = {0};
    *file = (struct jm_output_file){.fd = -1};
    if (name->pattern && (!strcmp(name->pattern, "-") || !strcmp(name->pattern, "/dev/stdout"))) {
        snprintf(file->path, sizeof file->path, "standard output");
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else {
        open_by_pattern(name, &path, file);
    }
    int result =
        file->fd < 0 ? jm_fail(error, "cannot create %s: %s", file->path, strerror(errno)) : 0;
    jm_buffer_free(&path);
    return result;
}

/* The new name is first made as an empty file, so that the rename replaces nobody's. */
void jm_output_name_by_node(const struct jm_output_name *name, struct jm_output_file *file)
{
    struct jm_buffer path = {0};
    struct jm_buffer suffix = {0};
    struct jm_output_file named = {.fd = -1};
    struct stat status;
    if (!file->regular || !name->pattern || !*name->pattern || strstr(name->pattern, "%N"))
        return;
    expand(&path, name->pattern, name);
    expand(&suffix, "-%N", name);
    if (!path.failed && !suffix.failed &&
        !(stat(path.bytes, &status) == 0 && S_ISDIR(status.st_mode)))
        create_unused(path.bytes, suffix.bytes, &named);
    jm_buffer_free(&path);
    jm_buffer_free(&suffix);
    if (named.fd < 0)
        return;
    close(named.fd);
    named.fd = file->fd;
    if (rename(file->path, named.path) == 0)
        *file = named;
    else
        unlink(named.path);
}

bool jm_output_restore(struct jm_output_file *file)
{
    struct stat status;
    if (!file->regular || fstat(file->fd, &status) != 0 || status.st_nlink > 0)
        return false;
    /* sendfile refuses O_APPEND, which is set once the copy is whole. */
    int fd = create_new(file->path);
    if (fd < 0)
        return false;
    off_t copied = 0;
    fcntl(fd, F_SETFL, 0);
    while (copied < status.st_size && sendfile(fd, file->fd, &copied, 1 << 20) > 0)
        continue;
    bool whole = copied == status.st_size && fcntl(fd, F_SETFL, O_APPEND) == 0 &&
                 dup3(fd, file->fd, O_CLOEXEC) >= 0;
    if (!whole)
        unlink(file->path);
    close(fd);
    return whole;
}

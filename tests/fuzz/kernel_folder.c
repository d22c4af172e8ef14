#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"

char *text_of(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return memcpy(text, data, size);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(int status, void *path)
{
    (void)status;
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* The files are links to memory, so that an input costs no disk write. */
static int add_file(int folder_fd, const char *name)
{
    char path[64];
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (strchr(name, '/')) {
        snprintf(path, sizeof path, "%.*s", (int)strcspn(name, "/"), name);
        mkdirat(folder_fd, path, 0700);
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    REQUIRE(fd >= 0 && symlinkat(path, folder_fd, name) == 0);
    return fd;
}

static void make_folder(struct kernel_folder *folder)
{
    const char *scratch = getenv("TMPDIR");
    snprintf(folder->path, sizeof folder->path, "%s/fuzz-XXXXXX", scratch ? scratch : "/tmp");
    REQUIRE(mkdtemp(folder->path) && on_exit(remove_folder, folder->path) == 0);
    int folder_fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; folder->names[i]; i++) {
        REQUIRE(i < JM_COUNT_OF(folder->files));
        folder->files[i] = add_file(folder_fd, folder->names[i]);
    }
    close(folder_fd);
}

void fill_kernel_folder(struct kernel_folder *folder, const uint8_t *data, size_t size)
{
    if (!*folder->path)
        make_folder(folder);
    const uint8_t *end = data + size;
    for (size_t i = 0; folder->names[i]; i++) {
        const uint8_t *feed = memchr(data, '\f', (size_t)(end - data));
        ssize_t length = (feed ? feed : end) - data;
        REQUIRE(pwrite(folder->files[i], data, (size_t)length, 0) == length &&
                ftruncate(folder->files[i], length) == 0);
        data = feed ? feed + 1 : end;
    }
}

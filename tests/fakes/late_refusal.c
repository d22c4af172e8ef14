/* For LD_PRELOAD. Like NFS over quota, it takes writes to job.jsonl and fails them at the close. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_the_recording(int fd)
{
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && stat("job.jsonl", &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

int close(int fd)
{
    bool refused = is_the_recording(fd);
    int result = ((__typeof__(&close))dlsym(RTLD_NEXT, "close"))(fd);
    if (!refused)
        return result;
    errno = EDQUOT;
    return -1;
}

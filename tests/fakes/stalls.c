/*
 * For LD_PRELOAD. Each function here waits while the working folder has a file "stall-NAME", as
 * it would for a directory server or a /proc that hangs.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#define AFTER_STALL(function) (wait_while("stall-" #function), NEXT(function))
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static void wait_while(const char *path)
{
    while (access(path, F_OK) == 0)
        usleep(20000);
}

int getpwuid_r(uid_t uid, struct passwd *resultbuf, char *buffer, size_t buflen,
               struct passwd **result)
{
    return AFTER_STALL(getpwuid_r)(uid, resultbuf, buffer, buflen, result);
}

DIR *fdopendir(int fd)
{
    return AFTER_STALL(fdopendir)(fd);
}

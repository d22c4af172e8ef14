/* Small reads below /sys. A file is opened each time, so one that a reset replaces is found again.
 */
#ifndef JM_GPU_AMD_FILES_H
#define JM_GPU_AMD_FILES_H

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define JM_AMD_KFD "/sys/class/kfd/kfd"

/* As jm_read_file. */
ssize_t jm_amd_read(const char *folder, const char *file, char *text, size_t size);
/* Decimal, or hex after 0x. NAN if it cannot be read. */
double jm_amd_read_number(const char *folder, const char *file);
bool jm_amd_has_file(const char *folder, const char *file);

/* The number after `key` at the start of a line; 0 if there is none. */
uint64_t jm_amd_property(const char *text, const char *key);

/* Numbers in the paths are in numeric order. Free it with globfree. */
glob_t jm_amd_glob(const char *format, ...) JM_PRINTF(1);

#endif

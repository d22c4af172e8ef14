#include "gpu/selection.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"

bool jm_selector_next(const char **list, struct jm_selector *selector)
{
    const char *start = *list + strspn(*list, ", ");
    size_t length = strcspn(start, ", ");
    *list = start + length;
    jm_text_format(selector->text, sizeof selector->text, "%.*s",
                   (int)JM_MIN(length, sizeof selector->text), start);
    return length > 0;
}

bool jm_selector_names(const struct jm_selector *selector, const struct jm_gpu *gpu)
{
    const char *text = selector->text;
    if (text[strspn(text, "0123456789")] == '\0')
        return gpu->mig == JM_NONE && strtol(text, NULL, 10) == gpu->index;
    return strlen(text) > strlen("GPU-") && strncasecmp(gpu->uuid, text, strlen(text)) == 0;
}

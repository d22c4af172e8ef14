#include "model/time_text.h"

#include <stdlib.h>
#include <time.h>

#include "base/text.h"

struct jm_time_text jm_time_text(const struct jm_header *header, int64_t time_ms,
                                 enum jm_time_style style)
{
    struct jm_time_text out = {""};
    int64_t local_ms = header->start_unix_ms + (int64_t)header->utc_offset_s * 1000 + time_ms;
    local_ms = local_ms < 0 ? 0 : local_ms;
    struct tm parts = {0};
    if (style == JM_TIME_ISO && header->start_kind == JM_START_UNKNOWN)
        return out;
    gmtime_r(&(time_t){local_ms / 1000}, &parts);
    size_t used = 0;
    if (style != JM_TIME_ISO || header->start_kind != JM_START_TIME_OF_DAY) {
        used = strftime(out.text, sizeof out.text, "%F", &parts);
        out.text[used++] = style == JM_TIME_SPACED ? ' ' : 'T';
    }
    used += strftime(out.text + used, sizeof out.text - used, "%T", &parts);
    if (style != JM_TIME_ISO)
        return out;
    char zone[16] = "";
    int minutes = abs(header->utc_offset_s) / 60;
    if (header->start_kind == JM_START_ZONED)
        jm_text_format(zone, sizeof zone, "%c%02d:%02d", header->utc_offset_s < 0 ? '-' : '+',
                       minutes / 60, minutes % 60);
    jm_text_format(out.text + used, sizeof out.text - used, ".%03d%s", (int)(local_ms % 1000),
                   zone);
    return out;
}

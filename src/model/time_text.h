/* The times of a stream as text. */
#ifndef JM_MODEL_TIME_TEXT_H
#define JM_MODEL_TIME_TEXT_H

#include "model/record.h"

struct jm_time_text {
    char text[40];
};

enum jm_time_style {
    JM_TIME_ISO,     /* 2026-01-05T15:32:18.250+01:00, or as much of it as is known */
    JM_TIME_SECONDS, /* 2026-01-05T15:32:18, on 1970-01-01 where the date is unknown */
    JM_TIME_SPACED   /* the same with a space for the T */
};

/* The local time at `time_ms` into a stream. */
struct jm_time_text jm_time_text(const struct jm_header *header, int64_t time_ms,
                                 enum jm_time_style style);

#endif

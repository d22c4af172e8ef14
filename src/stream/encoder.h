/* Turns records into the lines of a recording. It starts as all zeros. */
#ifndef JM_STREAM_ENCODER_H
#define JM_STREAM_ENCODER_H

#include "base/buffer.h"
#include "model/record.h"
#include "stream/last_rows.h"

struct jm_encoder {
    jm_last_rows last_rows;
};

/*
 * Appends the record's line. Rows build on earlier ones, so every line must reach the reader. When
 * memory runs out it appends nothing, sets out->failed and returns false.
 */
bool jm_encode(struct jm_encoder *encoder, const struct jm_record *record, struct jm_buffer *out);
void jm_encoder_free(struct jm_encoder *encoder);

#endif

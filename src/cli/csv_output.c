#include "cli/csv_output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "cli/cli.h"

size_t jm_csv_output_add(struct jm_csv_output *output, const struct jm_record *record)
{
    if (record->type == JM_RECORD_HEADER) {
        jm_state_free(&output->state);
        memset(&output->state, 0, sizeof output->state);
    }
    jm_state_apply(&output->state, record);
    if (record->type != JM_RECORD_TICK_END || output->cause)
        return 0;
    size_t rows = output->layout->add_tick(&output->text, &output->state, output->input);
    output->rows += (int64_t)rows;
    return rows;
}

bool jm_csv_output_flush(struct jm_csv_output *output, bool sync)
{
    if (!output->cause && (output->text.failed || output->state.out_of_room))
        output->cause = ENOMEM;
    if (!output->cause)
        output->cause = -jm_write_all(output->fd, output->text.bytes, output->text.length);
    /* A pipe or a terminal has nothing to sync. */
    if (!output->cause && sync && fdatasync(output->fd) != 0 && errno != EINVAL)
        output->cause = errno;
    jm_buffer_drop(&output->text, output->text.length);
    return !output->cause;
}

int jm_csv_output_close(struct jm_csv_output *output, const char *path)
{
    if (output->fd >= 0 && close(output->fd) != 0 && !output->cause)
        output->cause = errno;
    jm_state_free(&output->state);
    jm_buffer_free(&output->text);
    if (!output->cause)
        return JM_EXIT_OK;
    jm_cli_say("cannot write %s: %s", path, strerror(output->cause));
    return JM_EXIT_FAILED;
}

void jm_csv_tell_of_fault(const struct jm_record *record)
{
    static const char *const kinds[] = {JM_EVENT_GPU_GAP, JM_EVENT_GPU_LOST, JM_EVENT_HOST_GAP,
                                        JM_EVENT_WARNING};
    for (size_t i = 0; record->type == JM_RECORD_EVENT && i < JM_COUNT_OF(kinds); i++)
        if (strcmp(record->event->kind, kinds[i]) == 0)
            jm_cli_say("%s", record->event->message);
}

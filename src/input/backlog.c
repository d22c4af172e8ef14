#include "input/backlog.h"

#include <stdlib.h>

enum {
    MOST_EVENTS = 256
};

static struct jm_backlog_entry *add_entry(struct jm_backlog *backlog, enum jm_record_type type)
{
    struct jm_backlog_entry *entry = calloc(1, sizeof *entry);
    if (!entry || !JM_ARRAY_EXTEND(&backlog->entries, backlog->entries.count + 1)) {
        free(entry);
        return NULL;
    }
    entry->type = type;
    return backlog->entries.items[backlog->entries.count - 1] = entry;
}

static bool add_note(struct jm_backlog *backlog, enum jm_record_type type,
                     const struct jm_note *note)
{
    if (note->gpu < JM_NONE || note->gpu >= JM_MAX_GPUS)
        return true;
    int subject =
        (note->gpu * JM_METRIC_COUNT + (int)note->metric) * 2 + (type == JM_RECORD_SOURCE);
    struct jm_backlog_entry *entry = jm_map_get(&backlog->notes_by_subject, subject);
    if (!entry)
        entry = add_entry(backlog, type);
    if (entry)
        entry->note = *note;
    return entry && jm_map_put(&backlog->notes_by_subject, subject, entry);
}

bool jm_backlog_add(struct jm_backlog *backlog, const struct jm_record *record)
{
    if (record->type != JM_RECORD_EVENT)
        return add_note(backlog, record->type, record->note);
    if (backlog->events++ >= MOST_EVENTS)
        return true;
    struct jm_backlog_entry *entry = add_entry(backlog, record->type);
    if (entry)
        entry->event = *record->event;
    return entry != NULL;
}

void jm_backlog_send(const struct jm_backlog *backlog, struct jm_sink *sink)
{
    for (size_t i = 0; i < backlog->entries.count; i++)
        jm_emit(sink, backlog->entries.items[i]->type, &backlog->entries.items[i]->note);
}

void jm_backlog_free(struct jm_backlog *backlog)
{
    for (size_t i = 0; i < backlog->entries.count; i++)
        free(backlog->entries.items[i]);
    free(backlog->entries.items);
    jm_map_free(&backlog->notes_by_subject);
}

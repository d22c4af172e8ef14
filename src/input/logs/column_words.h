/* What a column that a script has named means, by its words and its unit. */
#ifndef JM_INPUT_LOGS_COLUMN_WORDS_H
#define JM_INPUT_LOGS_COLUMN_WORDS_H

#include "input/logs/columns.h"
#include "input/logs/number.h"

/* NULL for a label. */
const struct jm_log_unit *jm_log_usual_unit(const struct jm_log_meaning *meaning);
bool jm_log_unit_fits(const struct jm_log_unit *unit, const struct jm_log_meaning *meaning);

struct jm_log_guess {
    const struct jm_log_meaning *meaning; /* NULL unless it is plain */
    const char *doubt;                    /* why it is not, where the words are known */
    bool may_be_ratio;                    /* a share without a unit */
};

/* `name` is without its unit, which may be NULL. */
struct jm_log_guess jm_log_meaning_of_words(struct jm_cell name, const struct jm_log_unit *unit);

#endif

#include "input/logs/column_words.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

/* clang-format off */
enum {
    GPU = 1 << 0,   MEMORY = 1 << 1, USED = 1 << 2,    USAGE = 1 << 3,      FREE = 1 << 4,
    TOTAL = 1 << 5, UTIL = 1 << 6,   POWER = 1 << 7,   LIMIT = 1 << 8,      HEAT = 1 << 9,
    CLOCK = 1 << 10, SM = 1 << 11,   ACTIVE = 1 << 12, OCCUPANCY = 1 << 13, TENSOR = 1 << 14,
    DRAM = 1 << 15, ENERGY = 1 << 16, TIME = 1 << 17,  ID = 1 << 18,        NAME = 1 << 19,
    UUID = 1 << 20, UNKNOWN = 1 << 21
};
/* clang-format on */

/* Each word has a space on either side. */
static const struct {
    const char *words;
    unsigned meaning;
} vocabulary[] = {
    {" avg average mean current instant instantaneous draw core cores board nvml nvidia smi dcgm "
     "pipe in ",
     0},
    {" gpu device graphics cuda ", GPU},
    {" mem memory ", MEMORY},
    {" vram fb hbm gmem ", GPU | MEMORY},
    {" used consumed consumption ", USED},
    {" usage use load busy ", USAGE},
    {" free available ", FREE},
    {" total capacity cumulative ", TOTAL},
    {" util utilization utilisation ", UTIL},
    {" power pwr ", POWER},
    {" limit cap ", LIMIT},
    {" temp temperature ", HEAT},
    {" clock clocks clk freq frequency ", CLOCK},
    {" sm ", SM},
    {" active activity ", ACTIVE},
    {" occupancy occ ", OCCUPANCY},
    {" tensor ", TENSOR},
    {" dram ", DRAM},
    {" energy ", ENERGY},
    {" time timestamp datetime t ts elapsed wall walltime unix epoch runtime iso utc rel relative "
     "seconds ",
     TIME},
    {" id index idx ", ID},
    {" name model ", NAME},
    {" uuid ", UUID},
};

#define READING(name, metric, unit)                                                                \
    {                                                                                              \
        (name), 0, JM_LOG_VALUE, (metric), 0, (unit)                                               \
    }

/* The word "GPU" may always be there. Where `needs_unit`, scripts differ too much in what they
 * leave unsaid. */
static const struct pattern {
    unsigned required, optional;
    struct jm_log_meaning meaning;
    bool needs_unit, may_be_ratio;
} patterns[] = {
    {TIME, 0, .meaning = {"time", 0, .role = JM_LOG_TIME}},
    {GPU | ID, 0, .meaning = {"index", 0, .role = JM_LOG_ENTITY}},
    {GPU | NAME, 0, .meaning = {"name", 0, .role = JM_LOG_NAME}},
    {UUID, 0, .meaning = {"uuid", 0, .role = JM_LOG_UUID}},
    {MEMORY | TOTAL,
     0,
     {"memory.total", 0, JM_LOG_GPU_MEMORY, JM_GPU_MEM_USED, 0, "MiB"},
     .needs_unit = true},
    {UTIL, 0, .meaning = READING("utilisation", JM_GPU_UTIL, "%")},
    {GPU | USAGE, 0, .meaning = READING("utilisation", JM_GPU_UTIL, "%")},
    {GPU, 0, READING("utilisation", JM_GPU_UTIL, "%"), .needs_unit = true},
    {MEMORY | USED, 0, READING("memory", JM_GPU_MEM_USED, "MiB"), .needs_unit = true},
    {GPU | MEMORY, USAGE, READING("memory", JM_GPU_MEM_USED, "MiB"), .needs_unit = true},
    {MEMORY | FREE, 0, READING("free memory", JM_GPU_MEM_FREE, "MiB"), .needs_unit = true},
    {POWER, USED | USAGE, .meaning = READING("power", JM_GPU_POWER, "W")},
    {POWER | LIMIT, 0, .meaning = READING("a power limit", JM_GPU_POWER_LIMIT, "W")},
    {ENERGY, USED | TOTAL, READING("energy", JM_GPU_ENERGY, "J"), .needs_unit = true},
    {HEAT, 0, .meaning = READING("a temperature", JM_GPU_TEMP, "C")},
    {MEMORY | HEAT, 0, .meaning = READING("a temperature", JM_GPU_MEM_TEMP, "C")},
    {SM | CLOCK, 0, .meaning = READING("a clock", JM_GPU_SM_CLOCK, "MHz")},
    {GPU | CLOCK, 0, .meaning = READING("a clock", JM_GPU_SM_CLOCK, "MHz")},
    {MEMORY | CLOCK, 0, .meaning = READING("a clock", JM_GPU_MEM_CLOCK, "MHz")},
    {SM | ACTIVE, 0, READING("an activity", JM_GPU_SM_ACTIVE, "%"), .may_be_ratio = true},
    {OCCUPANCY, SM, READING("an activity", JM_GPU_SM_OCCUPANCY, "%"), .may_be_ratio = true},
    {TENSOR | ACTIVE, 0, READING("an activity", JM_GPU_TENSOR_ACTIVE, "%"), .may_be_ratio = true},
    {DRAM | ACTIVE, 0, READING("an activity", JM_GPU_DRAM_ACTIVE, "%"), .may_be_ratio = true},
};

const struct jm_log_unit *jm_log_usual_unit(const struct jm_log_meaning *meaning)
{
    return meaning->unit ? jm_log_unit_find((struct jm_cell){meaning->unit, strlen(meaning->unit)})
                         : NULL;
}

bool jm_log_unit_fits(const struct jm_log_unit *unit, const struct jm_log_meaning *meaning)
{
    if (meaning->role == JM_LOG_TIME)
        return strcmp(unit->measures, "seconds") == 0;
    return meaning->unit && strcmp(unit->measures, jm_log_usual_unit(meaning)->measures) == 0;
}

static unsigned meaning_of_word(const char *spaced_word)
{
    for (size_t i = 0; i < JM_COUNT_OF(vocabulary); i++)
        if (strstr(vocabulary[i].words, spaced_word))
            return vocabulary[i].meaning;
    return UNKNOWN;
}

/* Words end at punctuation, and where "gpuUtil" or "GPUUtil" starts another. */
static unsigned meaning_of_words(struct jm_cell name)
{
    const unsigned char *text = (const unsigned char *)name.text;
    unsigned meaning = 0;
    char word[24] = " ";
    size_t length = 1;
    for (size_t i = 0; i <= name.length && !(meaning & UNKNOWN); i++) {
        bool is_letter = i < name.length && (isalnum(text[i]) || text[i] > 127);
        bool starts_word = is_letter && i > 0 && isupper(text[i]) &&
                           (islower(text[i - 1]) || (i + 1 < name.length && islower(text[i + 1])));
        if ((!is_letter || starts_word) && length > 1) {
            memcpy(word + length, " ", 2);
            meaning |= meaning_of_word(word);
            length = 1;
        }
        if (is_letter && length + 2 < sizeof word)
            word[length++] = (char)tolower(text[i]);
    }
    return meaning;
}

static const char *doubt_about(unsigned words, const struct jm_log_unit *unit)
{
    bool is_share = unit && strcmp(unit->measures, "percent") == 0;
    words &= ~(unsigned)GPU;
    if (words == SM || words == (SM | UTIL) || words == (SM | USAGE))
        return "may be utilisation (utilization.gpu) or SM activity (sm_active)";
    if (words == (MEMORY | UTIL) || (is_share && (words & ~(unsigned)USAGE) == MEMORY))
        return "may be memory traffic (utilization.memory) or how full the memory is";
    if ((words & ~(unsigned)USAGE) == MEMORY)
        return "may be the GPU's memory (memory.used [MiB]), its traffic, or the host's";
    return NULL;
}

struct jm_log_guess jm_log_meaning_of_words(struct jm_cell name, const struct jm_log_unit *unit)
{
    unsigned words = meaning_of_words(name);
    struct jm_log_guess guess = {.doubt = doubt_about(words, unit)};
    for (const struct pattern *pattern = patterns; pattern < patterns + JM_COUNT_OF(patterns);
         pattern++) {
        if ((words & pattern->required) != pattern->required ||
            words & ~(pattern->required | pattern->optional | GPU))
            continue;
        if (unit ? jm_log_unit_fits(unit, &pattern->meaning) : !pattern->needs_unit)
            return (struct jm_log_guess){&pattern->meaning, NULL, pattern->may_be_ratio && !unit};
        if (!unit && !guess.doubt)
            guess.doubt = "has no unit; add one, as in [MiB] or [J]";
    }
    return guess;
}

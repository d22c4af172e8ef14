#include "host/proc/ledger.h"

#include "base/array.h"
#include "base/clock.h"

/* Reaped times are shown in whole clock ticks, so this much of a debt can be paid much later. */
static const int64_t rounding[JM_TALLY_COUNT] = {
    [JM_TALLY_CPU_NS] = 20 * JM_NS_PER_MS,
    [JM_TALLY_SYSTEM_NS] = 10 * JM_NS_PER_MS,
};

static int64_t advance(int64_t *booked, int64_t now)
{
    int64_t rise = JM_MAX(now - *booked, 0);
    *booked += rise;
    return rise;
}

void jm_ledger_book(struct jm_ledger *ledger, struct jm_host_account *booked,
                    const struct jm_host_account *now)
{
    for (int i = 0; i < JM_TALLY_COUNT; i++) {
        ledger->total[i] += advance(&booked->own[i], now->own[i]);
        ledger->reaped_rise[i] += advance(&booked->reaped[i], now->reaped[i]);
    }
}

void jm_ledger_pass_to_parent(struct jm_ledger *ledger, const struct jm_host_account *booked)
{
    for (int i = 0; i < JM_TALLY_COUNT; i++)
        ledger->owed[i] += booked->own[i] + booked->reaped[i];
}

/*
 * The reaper may have been read just before it reaped, so a debt lasts one more round. After that
 * it went to an outsider, and keeping it would swallow the time of children that were never seen.
 */
void jm_ledger_settle(struct jm_ledger *ledger)
{
    for (int i = 0; i < JM_TALLY_COUNT; i++) {
        int64_t rise = ledger->reaped_rise[i];
        int64_t paid_old = JM_MIN(rise, ledger->owed_before[i]);
        int64_t paid_new = JM_MIN(rise - paid_old, ledger->owed[i]);
        ledger->total[i] += rise - paid_old - paid_new;
        ledger->owed_before[i] =
            ledger->owed[i] - paid_new + JM_MIN(ledger->owed_before[i] - paid_old, rounding[i]);
        ledger->owed[i] = ledger->reaped_rise[i] = 0;
    }
}

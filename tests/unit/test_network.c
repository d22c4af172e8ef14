/* The node's network counters, from a made-up /sys/class. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/network.h"

static void run_in(const char *folder, const char *script)
{
    char command[1024];
    snprintf(command, sizeof command, "cd %s && %s", folder, script);
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

/* Each sample holds what the one before it asked for. */
static struct jm_sample fresh_sample(struct jm_network *network, int64_t *time_ms)
{
    struct jm_sample sample;
    for (int readings = 0; readings < 2; usleep(1000)) {
        jm_sample_start(&sample, JM_SCOPE_NODE, JM_NONE, JM_NONE);
        jm_network_sample(network, *time_ms += 1000, &sample);
        readings += jm_present(sample.values[JM_NODE_ETHERNET_RX]);
    }
    return sample;
}

static void test_real_cards_count_once_and_infiniband_counts_in_words(void **state)
{
    (void)state;
    char folder[] = "/tmp/jobmeter-network-XXXXXX";
    int64_t time_ms = 0;
    assert_non_null(mkdtemp(folder));
    assert_null(jm_network_open(folder));
    run_in(folder, "mkdir -p net/eth0/device net/ib0/device; for n in eth0 ib0 bond0; do "
                   "mkdir -p net/$n/statistics; echo 1 >net/$n/type; "
                   "echo 5 | tee net/$n/statistics/rx_bytes >net/$n/statistics/tx_bytes; done; "
                   "echo 32 >net/ib0/type; p=infiniband/mlx5_0/ports/1; mkdir -p $p/counters; "
                   "echo '4: ACTIVE' >$p/state; echo 0 >$p/counters/port_rcv_data; "
                   "echo 'N/A (no PMA)' >$p/counters/port_xmit_data");
    struct jm_network *network = jm_network_open(folder);
    fresh_sample(network, &time_ms);
    run_in(folder, "echo 3145733 | tee net/*/statistics/rx_bytes infiniband/*/*/*/*/port_rcv_data "
                   ">/dev/null");

    struct jm_sample sample = fresh_sample(network, &time_ms);
    assert_int_equal(sample.values[JM_NODE_ETHERNET_RX].raw, 3);
    assert_int_equal(sample.values[JM_NODE_ETHERNET_TX].raw, 0);
    assert_int_equal(sample.values[JM_NODE_INFINIBAND_RX].raw, 12);
    assert_false(jm_present(sample.values[JM_NODE_INFINIBAND_TX]));
    jm_network_close(network);
    run_in(folder, "rm -r \"$PWD\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_real_cards_count_once_and_infiniband_counts_in_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

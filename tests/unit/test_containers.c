/* Containers, by the names of their cgroups. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/containers/identity.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void containers_are_known_in_every_layout(void **state)
{
    static const struct {
        const char *line, *cgroup;
    } cases[] = {
        {"0::/system.slice/docker-" ID ".scope", "/system.slice/docker-" ID ".scope"},
        {"5:memory:/docker/" ID "\n0::/", "/docker/" ID},
        {"0::/machine.slice/libpod-" ID ".scope/container", "/machine.slice/libpod-" ID ".scope"},
        {"0::/user.slice/apptainer-42.scope", "/user.slice/apptainer-42.scope"},
        {"0::/machine.slice/libpod-conmon-" ID ".scope", ""},
        {"0::/user.slice/session-3.scope", ""}};
    char folder[] = "/tmp/jobmeter-proc-XXXXXX", process[64], file[80];
    struct jm_procfs procfs;
    struct jm_container_place place;
    (void)state;
    snprintf(process, sizeof process, "%s/7", mkdtemp(folder));
    snprintf(file, sizeof file, "%s/cgroup", process);
    assert_int_equal(mkdir(process, 0700), 0);
    assert_int_equal(jm_procfs_open(&procfs, folder, &(struct jm_error){0}), 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *out = fopen(file, "we");
        fputs(cases[i].line, out);
        fclose(out);
        jm_container_of_process(&procfs, 7, &place);
        assert_string_equal(place.cgroup, cases[i].cgroup);
    }
    jm_procfs_close(&procfs);
    unlink(file);
    rmdir(process);
    rmdir(folder);
}

static void pods_are_known_under_both_drivers(void **state)
{
    (void)state;
    assert_string_equal(
        jm_pod_in("0::/kubepods/burstable/pod6d06282c-0377-4527-9a0f-9968bc9c4102/" ID, "/absent")
            .name,
        "6d06282c-0377-4527-9a0f-9968bc9c4102");
    char logs[] = "/tmp/jobmeter-pods-XXXXXX", folder[128];
    snprintf(folder, sizeof folder, "%s/lab_train-0_6d06282c-0377-4527-9a0f-9968bc9c4102",
             mkdtemp(logs));
    assert_int_equal(mkdir(folder, 0700), 0);
    struct jm_pod pod = jm_pod_in(
        "0::/kubepods.slice/kubepods-pod6d06282c_0377_4527_9a0f_9968bc9c4102.slice/crio-" ID, logs);
    rmdir(folder);
    rmdir(logs);
    assert_string_equal(pod.name, "train-0");
    assert_string_equal(pod.namespace, "lab");
    assert_string_equal(jm_pod_in("0::/system.slice/podman.service", logs).name, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(containers_are_known_in_every_layout),
                                       cmocka_unit_test(pods_are_known_under_both_drivers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

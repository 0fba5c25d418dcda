/* fi_select PROVIDER: two processes, on CPUs 0 and 2, each pick their entry through nicsel and send
 * the other a message. Each prints its domain.
 * Needs: nicsel libfabric
 */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fi_scenarios.h"

enum { LENGTH = 4000 };

static void run(const char *provider, int cpu, int to_peer) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    CHECK(!sched_setaffinity(0, sizeof cpus, &cpus));
    check_libfabric_major();

    /* MPICH's tag format. rxm copies it into the first entry alone. */
    struct fi_info *hints = endpoint_hints(provider, FI_EP_RDM), *list, *entry;
    hints->ep_attr->mem_tag_format = 0xc000007fffffff;
    CHECK_FI(fi_getinfo(endpoint_api_version(), NULL, NULL, 0, hints, &list));
    fi_freeinfo(hints);
    nicsel_selection *selection;
    if (nicsel_select_fi_info(NULL, NULL, list, fi_version(), &entry, &selection)) FAIL("%s", nicsel_last_error());
    CHECK_INT(nicsel_selection_nic(selection, 0)->locality, NICSEL_LOCALITY_NUMA_NODE);
    nicsel_selection_free(selection);

    struct endpoint endpoint;
    char peer[FI_NAME_MAX], payload[LENGTH], finished = 0;
    endpoint_open(&endpoint, entry);
    CHECK_INT(write(to_peer, endpoint.name, sizeof peer), sizeof peer);
    CHECK_INT(read(to_peer, peer, sizeof peer), sizeof peer);
    payload_fill(payload, LENGTH, LENGTH);
    endpoint_post_receive(&endpoint, LENGTH);
    endpoint_post_send(&endpoint, endpoint_add_peer(&endpoint, peer), payload, LENGTH);
    CHECK_INT(endpoint_wait(&endpoint, &endpoint.send), NICSEL_FAULT_NONE);
    check_payload_arrives(&endpoint, LENGTH);

    /* The peer may still need this side to make progress. */
    CHECK_INT(write(to_peer, &finished, 1), 1);
    for (time_t since = time(NULL); recv(to_peer, &finished, 1, MSG_DONTWAIT) != 1;) endpoint_progress(&endpoint, since);
    printf("CPU %d: %s\n", cpu, entry->domain_attr->name);
}

int main(int argc, char **argv) {
    int pair[2], status;
    CHECK(argc == 2 && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    pid_t child = fork();
    close(pair[child ? 1 : 0]);
    run(argv[1], child ? 0 : 2, pair[child ? 0 : 1]);
    if (!child) return 0;
    return waitpid(child, &status, 0) != child || status != 0;
}

/* One context serves many threads, and the children that they are forked from. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selection.h"

enum { THREADS = 4, ROUNDS = 40, FORKS = 20 };

static nicsel_context *context;

static void select_and_refresh(size_t rank) {
    static const char *const gpus[THREADS] = {"2", "3", "6", "7"};
    static const char *const devices[THREADS] = {"mlx5_2", "mlx5_3", "mlx5_6", "mlx5_7"};
    nicsel_request request = empty_request();
    request.gpu = gpus[rank];
    check_chooses(context, &request, devices[rank]);
    CHECK_OK(nicsel_context_refresh(context));
}

static void *work(void *argument) {
    size_t rank = (size_t)argument;
    char gpu[16], expected[32];
    nicsel_request request = empty_request();
    nicsel_selection *selection;
    snprintf(gpu, sizeof gpu, "%zu", 100 + rank);
    snprintf(expected, sizeof expected, "no GPU %s", gpu);
    request.gpu = gpu;
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_INT(nicsel_select(context, &request, &selection), NICSEL_ERR_SETTING);
        select_and_refresh(rank);
        CHECK_CONTAINS(nicsel_last_error(), expected);
    }
    return NULL;
}

static void fork_and_select(void) {
    int status;
    pid_t child = fork();
    if (!child) {
        alarm(60);
        select_and_refresh(0);
        /* Not exit(): a leak check would count what the threads that were left behind had in hand. */
        execl("/bin/true", "true", (char *)NULL);
        _exit(1);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *select_while_cancelled(void *finished) {
    nicsel_selection *selection;
    pthread_cancel(pthread_self());
    *(int *)finished = nicsel_select(NULL, NULL, &selection) <= NICSEL_NO_NIC;
    nicsel_selection_free(selection);
    return NULL;
}

/* Reading sysfs is full of cancellation points. */
static void a_pending_cancellation_waits(void) {
    pthread_t thread;
    int finished = 0;
    CHECK(!pthread_create(&thread, NULL, select_while_cancelled, &finished) && !pthread_join(thread, NULL));
    CHECK(finished);
}

int main(void) {
    pthread_t threads[THREADS];
    context = context_from(config_for("gpu-node"));
    for (size_t rank = 0; rank < THREADS; rank++) CHECK(!pthread_create(&threads[rank], NULL, work, (void *)rank));
#ifndef __SANITIZE_ADDRESS__ /* Its own allocator can be left locked by fork(). */
    for (int i = 0; i < FORKS; i++) fork_and_select();
#endif
    for (size_t rank = 0; rank < THREADS; rank++) CHECK(!pthread_join(threads[rank], NULL));
    fork_and_select();
    nicsel_context_free(context);
    a_pending_cancellation_waits();
    return 0;
}

/* host STATE [FILE]: lists the devices in a state that the shim must not harm, and prints their number. */
#include <assert.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static int count;

static void list(void) { ibv_free_device_list(ibv_get_device_list(&count)); }

static void break_standard_error(void) {
    int ends[2];
    assert(!pipe(ends) && dup2(ends[1], STDERR_FILENO) >= 0 && !close(ends[0]));
}

static void *list_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    list();
    pthread_testcancel();
    return unused;
}

int main(int argc, char **argv) {
    const char *state = argv[1], *file = argv[argc - 1];
    sigset_t signals;
    int ends[2];
    char byte;
    sigemptyset(&signals);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (!strcmp(state, "broken-pipe")) {
        break_standard_error();
        list();
        assert(!sigprocmask(SIG_BLOCK, NULL, &signals) && !sigismember(&signals, SIGPIPE));
    } else if (!strcmp(state, "own-sigpipe")) {
        assert(!sigaddset(&signals, SIGPIPE) && !sigprocmask(SIG_BLOCK, &signals, NULL) && !raise(SIGPIPE));
        break_standard_error();
        list();
        assert(!sigpending(&signals) && sigismember(&signals, SIGPIPE));
    } else if (!strcmp(state, "file-limit")) {
        enum { LIMIT = 1 << 20 };
        assert(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}) && lseek(STDERR_FILENO, LIMIT, SEEK_SET) == LIMIT);
        list();
    } else if (!strcmp(state, "own-file")) {
        assert(!close(STDERR_FILENO) && creat(file, 0600) == STDERR_FILENO);
        list();
    } else if (!strcmp(state, "own-socket")) {
        assert(!close(STDERR_FILENO) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && ends[0] == STDERR_FILENO);
        list();
        assert(recv(ends[1], &byte, 1, MSG_DONTWAIT) < 0);
    } else if (!strcmp(state, "cancelled")) {
        pthread_t thread;
        void *result;
        assert(!pthread_create(&thread, NULL, list_while_cancelled, NULL));
        assert(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    } else {
        list();
    }
    printf("%d\n", count);
}

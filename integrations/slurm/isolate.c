#define _GNU_SOURCE
#include "isolate.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nothing is written to the pipe: it closes when the child ends. */
static bool closes(int pipe_end, int seconds) {
    struct pollfd watched = {.fd = pipe_end, .events = POLLIN};
    int ready;
    do ready = poll(&watched, 1, seconds * 1000);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

/* A child that is stuck inside a driver cannot be killed, and is left behind. */
static bool ends_in_time(pid_t child, int pipe_end, int seconds) {
    bool in_time = closes(pipe_end, seconds);
    if (!in_time) kill(child, SIGKILL);
    if (in_time || closes(pipe_end, 1))
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {}
    return in_time;
}

/* The byte after the output says that `work` returned. The exit status may be lost to Slurm's SIGCHLD handling. */
static const char *run_child(isolated_fn *work, const void *input, char *shared, size_t size, int seconds) {
    int ends[2];
    if (pipe(ends)) return strerror(errno);
    pid_t child = fork();
    if (child == 0) {
        work(input, shared);
        shared[size] = 1;
        _exit(0);
    }
    const char *failure = child < 0 ? strerror(errno) : NULL;
    close(ends[1]);
    if (!failure && !ends_in_time(child, ends[0], seconds)) failure = "there was no answer in time";
    if (!failure && !shared[size]) failure = "the process that chooses has died";
    close(ends[0]);
    return failure;
}

const char *isolate(isolated_fn *work, const void *input, void *output, size_t size, int seconds) {
    char *shared = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return strerror(errno);
    const char *failure = run_child(work, input, shared, size, seconds);
    if (!failure) memcpy(output, shared, size);
    munmap(shared, size + 1);
    return failure;
}

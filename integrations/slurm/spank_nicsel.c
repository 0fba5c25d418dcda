/* A SPANK plug-in that gives each of srun's tasks the variables of `nicsel env`. See docs/operators.md.
 *
 * It never fails a job: every callback returns success, and nicsel runs in a child process with a time limit.
 */
#define _GNU_SOURCE
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "changes.h"
#include "isolate.h"

SPANK_PLUGIN(nicsel, 1)

/* The arguments in plugstack.conf, but for those that are nicsel's settings. */
struct site {
    bool is_on;
    int timeout;
    const char *bad_argument;
};

static enum { NOT_GIVEN, ON, OFF } option;

static int read_option(int id, const char *value, int is_remote) {
    (void)id;
    option = value && !strcmp(value, "on") ? ON : OFF;
    if (option == OFF && value && strcmp(value, "off") && !is_remote)
        slurm_spank_log("nicsel: not steered: --nicsel takes on or off, not \"%s\"", value);
    return ESPANK_SUCCESS;
}

int slurm_spank_init(spank_t spank, int count, char **arguments) {
    static struct spank_option nicsel = {.name = "nicsel",
                                         .arginfo = "on|off",
                                         .usage = "Whether each task is given its own RDMA NICs.",
                                         .has_arg = 1,
                                         .cb = read_option};
    (void)count, (void)arguments;
    spank_option_register(spank, &nicsel);
    return ESPANK_SUCCESS;
}

/* `settings` has room for all the arguments. Returns how many went there. */
static int read_arguments(int count, char **arguments, struct site *site, const char **settings) {
    int setting_count = 0;
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i];
        if (!strncmp(argument, "default=", 8)) {
            site->is_on = strcmp(argument + 8, "off");
            if (site->is_on && strcmp(argument + 8, "on")) site->bad_argument = "default takes on or off";
        } else if (!strncmp(argument, "timeout=", 8)) {
            char *end;
            long seconds = strtol(argument + 8, &end, 10);
            if (*end || seconds < 1 || seconds > 3600) site->bad_argument = "timeout takes 1 to 3600 seconds";
            else site->timeout = (int)seconds;
        } else {
            settings[setting_count++] = argument;
        }
    }
    return setting_count;
}

/* An MPI launcher, or the daemon that it starts on each node. All its ranks would inherit one task's NICs. */
static bool starts_mpi_ranks(const char *command) {
    static const char *const names[] = {"mpirun", "mpiexec", "orterun",   "prterun",         "prte",
                                        "orted",  "prted",   "pmi_proxy", "hydra_pmi_proxy", "hydra_bstrap_proxy"};
    const char *name = basename(command);
    size_t length = strcspn(name, "."); /* mpiexec.hydra is mpiexec. */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == length && !strncmp(name, names[i], length)) return true;
    return false;
}

static bool is_rank(spank_t spank) {
    uint32_t step;
    int word_count;
    char **words;
    if (spank_get_item(spank, S_JOB_STEPID, &step) || spank_get_item(spank, S_JOB_ARGV, &word_count, &words))
        return false;
    /* The batch, extern and interactive steps, and the shell of `srun --pty`, which is its task 0. */
    if (step >= SLURM_MAX_NORMAL_STEP_ID || isatty(STDIN_FILENO)) return false;
    return word_count < 1 || !starts_mpi_ranks(words[0]);
}

static bool describe_task(spank_t spank, struct task *task) {
    int local_rank;
    if (spank_get_item(spank, S_JOB_ENV, &task->environment) || spank_get_item(spank, S_TASK_ID, &local_rank) ||
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &task->local_size))
        return false;
    task->local_rank = (uint32_t)local_rank;
    return true;
}

static void apply(spank_t spank, char *variables) {
    for (char *next, *name = variables; *name; name = next) {
        next = name + strlen(name) + 1;
        char *value = strchr(name, '=');
        if (value) *value++ = '\0';
        if (value ? spank_setenv(spank, name, value, 1) : spank_unsetenv(spank, name))
            slurm_spank_log("nicsel: Slurm would not change %s", name);
    }
}

/* Returns whether the changes were made. Of the tasks on a node, only the first tells of a failure that all have. */
static bool change(spank_t spank, const struct task *task, isolated_fn *ask, int timeout) {
    static struct changes changes;
    const char *lost = isolate(ask, task, &changes, sizeof changes, timeout);
    if (!lost && !changes.failure[0]) {
        uint32_t task_number;
        apply(spank, changes.variables);
        if (changes.warning[0] && !spank_get_item(spank, S_TASK_GLOBAL_ID, &task_number) && task_number == 0)
            slurm_spank_log("nicsel: warning: %s", changes.warning);
        return true;
    }
    if (ask == changes_to_steer && (lost || changes.is_about_task || task->local_rank == 0))
        slurm_spank_log("nicsel: not steered: %s", lost ? lost : changes.failure);
    return false;
}

/* Slurm calls this as the user, once the task is bound and has its own GPU variables. */
int slurm_spank_task_init(spank_t spank, int count, char **arguments) {
    const char *settings[count + 1];
    struct site site = {.is_on = true, .timeout = 30};
    struct task task = {.defaults = settings, .default_count = read_arguments(count, arguments, &site, settings)};
    if (!describe_task(spank, &task)) {
        slurm_spank_log("nicsel: not steered: Slurm does not describe the task");
        return ESPANK_SUCCESS;
    }

    bool is_wanted = (option == NOT_GIVEN ? site.is_on : option == ON) && is_rank(spank);
    if (is_wanted && site.bad_argument) {
        if (task.local_rank == 0) slurm_spank_log("nicsel: not steered: plugstack.conf: %s", site.bad_argument);
    } else if (is_wanted && change(spank, &task, changes_to_steer, site.timeout)) {
        return ESPANK_SUCCESS;
    }
    change(spank, &task, changes_to_withdraw, site.timeout);
    return ESPANK_SUCCESS;
}

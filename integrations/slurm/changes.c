#define _GNU_SOURCE
#include "changes.h"

#include <nicsel.h>
#include <stdio.h>
#include <string.h>

static void fail(struct changes *changes, const char *about, const char *why) {
    snprintf(changes->failure, sizeof changes->failure, "%s%s", about, why);
}

static bool set_defaults(nicsel_config *config, const struct task *task, struct changes *changes) {
    for (int i = 0; i < task->default_count; i++) {
        const char *argument = task->defaults[i];
        int length = (int)strcspn(argument, "=");
        char name[128];
        snprintf(name, sizeof name, "%.*s", length, argument);
        if (!argument[length]) {
            snprintf(changes->failure, sizeof changes->failure, "plugstack.conf: \"%s\" is not name=value", name);
            return false;
        }
        if (nicsel_config_set_default(config, name, argument + length + 1)) {
            fail(changes, "plugstack.conf: ", nicsel_last_error());
            return false;
        }
    }
    return true;
}

static void write_variables(const nicsel_selection *selection, struct changes *changes) {
    const nicsel_variable *variable;
    size_t used = 0;
    for (size_t i = 0; (variable = nicsel_selection_variable(selection, i)); i++) {
        size_t room = sizeof changes->variables - 1 - used;
        char *next = changes->variables + used;
        size_t length = variable->value ? snprintf(next, room, "%s=%s", variable->name, variable->value)
                                        : snprintf(next, room, "%s", variable->name);
        if (length >= room) {
            fail(changes, "", "the variables are too long");
            return;
        }
        used += length + 1;
    }
}

/* Keeps the warning about a misspelt variable, or one that will break the job. */
static void write_warning(const nicsel_selection *selection, struct changes *changes) {
    const nicsel_warning *warning;
    for (size_t i = 0; (warning = nicsel_selection_warning(selection, i)); i++)
        if (!strcmp(warning->code, "unknown_variable") || !strcmp(warning->code, "surprising_setting"))
            snprintf(changes->warning, sizeof changes->warning, "%s", warning->detail);
}

static nicsel_status steer(nicsel_config *config, const struct task *task, struct changes *changes) {
    /* The task may have inherited another launcher's variables, but Slurm is the one that starts it. */
    nicsel_request request = {.struct_size = sizeof request,
                              .flags = NICSEL_REQUEST_HAS_LOCAL_RANK,
                              .local_rank = task->local_rank,
                              .local_size = task->local_size};
    nicsel_context *context = NULL;
    nicsel_selection *selection = NULL;
    nicsel_status status = nicsel_config_set_environment(config, task->environment);
    if (!status) status = nicsel_context_new(config, &context);
    if (!status) status = nicsel_steer(context, &request, &selection);
    changes->is_about_task = context && !selection;
    write_variables(selection, changes);
    write_warning(selection, changes);
    /* A node without any RDMA port has nothing to steer, and no fault. */
    if (status == NICSEL_NO_NIC && !nicsel_selection_verdict(selection, 0)) status = NICSEL_OK;
    nicsel_selection_free(selection);
    nicsel_context_free(context);
    return status;
}

void changes_to_steer(const void *task, void *changes) {
    nicsel_config *config;
    if (nicsel_config_new(&config) || (set_defaults(config, task, changes) && steer(config, task, changes)))
        fail(changes, "", nicsel_last_error());
    nicsel_config_free(config);
}

/* On a machine without NICs, steering sets nothing and unsets what is stale. No file is read. */
void changes_to_withdraw(const void *task, void *changes) {
    static const char no_nics[] = "{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"devices\": []}}";
    nicsel_config *config;
    if (nicsel_config_new(&config) ||
        nicsel_config_ignore(config, NICSEL_IGNORE_VARIABLES | NICSEL_IGNORE_SITE_FILE) ||
        nicsel_config_set_topology(config, no_nics, sizeof no_nics) || steer(config, task, changes))
        fail(changes, "", nicsel_last_error());
    nicsel_config_free(config);
}

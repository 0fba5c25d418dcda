/* The calls that keep a host's glue short: open, derive, find, the reports, and loading at run time. */
#include <nicsel-dl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selection.h"

static const char CAPTURE[] =
    "{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"devices\": [{\"name\": \"mlx4_0\", \"ports\": ["
    " {\"number\": 1, \"kind\": \"infiniband\", \"link_layer\": \"infiniband\", \"pkeys\": [32767, 32786, 32820]}]}]}}";
static const nicsel_setting GPU_NODE[] = {{"example", "gpu-node"}, {"exclude", NULL}, {NULL, NULL}};
static char warnings[2048];

static void note(void *user, nicsel_log_level level, const char *line) {
    if (level == NICSEL_LOG_WARNING) strcat((char *)user, line);
}

static nicsel_selection *chosen_by(const nicsel_context *context) {
    nicsel_selection *selection;
    CHECK_OK(nicsel_select(context, NULL, &selection));
    return selection;
}

/* With this variable, the rank still gets `device`, and a warning. */
static void survives(const char *name, const char *value, const char *device) {
    nicsel_context *context;
    setenv(name, value, 1);
    warnings[0] = 0;
    CHECK_OK(nicsel_context_open("tensorpipe", GPU_NODE, note, warnings, &context));
    check_chooses(context, NULL, device);
    CHECK_CONTAINS(warnings, value);
    nicsel_context_free(context);
    unsetenv(name);
}

static void a_users_slip_costs_no_transport(void) {
    static const nicsel_setting wrong[] = {{"spread", "sockets"}, {NULL, NULL}};
    nicsel_context *context;
    /* The sound variable holds beside a malformed value. */
    setenv("NICSEL_EXCLUDE", "mlx5_1", 1);
    survives("NICSEL_SPREAD", "sockets", "mlx5_2");
    survives("NICSEL_POLICY", "tensorpip", "mlx5_2");
    survives("NICSEL_CONF", "/no/such/file", "mlx5_2");
    survives("NICSEL_GPU", "77", "mlx5_2");
    survives("NICSEL_INCLUDE", "mlx5_O", "mlx5_2");
    unsetenv("NICSEL_EXCLUDE");

    /* So does a sound line of the site's file. */
    char site[] = "/tmp/nicsel-site-XXXXXX";
    int file = mkstemp(site);
    CHECK(dprintf(file, "spread node\nNICSEL_EXCLUDE=mlx5_1\n") > 0 && !close(file));
    survives("NICSEL_CONF", site, "mlx5_2");
    unlink(site);
    CHECK_FAILS(nicsel_context_open(NULL, wrong, NULL, NULL, &context), NICSEL_ERR_SETTING, "sockets");
    CHECK_FAILS(nicsel_context_open("best", NULL, NULL, NULL, &context), NICSEL_ERR_SETTING, "best");
    CHECK(!context);
}

static void one_reading_is_judged_under_several_settings(void) {
    static const nicsel_setting other[] = {{"UCX_IB_PKEY", "0x34"}, {NULL, NULL}}, none[] = {{"UCX_IB_PKEY", "0x56"}, {NULL, NULL}};
    const nicsel_verdict *verdict;
    nicsel_context *derived[2];
    nicsel_selection *selection[3];
    nicsel_config *config;
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set_topology(config, CAPTURE, sizeof CAPTURE));
    CHECK_OK(nicsel_config_set(config, "policy", "ucx"));
    nicsel_context *base = context_from(config);
    CHECK_OK(nicsel_context_derive(base, other, &derived[0]));
    CHECK_OK(nicsel_context_derive(base, none, &derived[1]));
    selection[0] = chosen_by(base);
    nicsel_context_free(base);
    selection[1] = chosen_by(derived[0]);
    CHECK_INT(nicsel_select(derived[1], NULL, &selection[2]), NICSEL_NO_NIC);

    CHECK_INT(nicsel_selection_find(selection[0], "mlx4_0", 1, NULL)->pkey, 0x8012);
    CHECK_INT(nicsel_selection_find(selection[1], "mlx4_0", 1, &verdict)->pkey, 0x8034);
    CHECK(!verdict && !nicsel_selection_find(selection[2], "mlx4_0", 1, &verdict));
    CHECK_STR(verdict->reason, "no_pkey");
    CHECK(!nicsel_selection_find(selection[2], "mlx4_0", 2, &verdict) && !verdict);
    CHECK(!nicsel_selection_find(NULL, NULL, 1, &verdict) && !verdict);
    for (int i = 0; i < 3; i++) nicsel_selection_free(selection[i]);
    for (int i = 0; i < 2; i++) nicsel_context_free(derived[i]);
}

static struct {
    nicsel_context *context;
    nicsel_selection *rails;
    unsigned char record[512];
    nicsel_pair pair;
} job;

static nicsel_status report(int fault) {
    return nicsel_report_pair(job.context, job.rails, job.record, sizeof job.record, &job.pair, fault, NULL);
}

static void *keep_reporting(void *unused) {
    for (int i = 0; i < 2000; i++) CHECK_OK(report(i % 2 ? NICSEL_FAULT_NONE : NICSEL_FAULT_PEER_LOST));
    return unused;
}

static void reports_are_checked_and_safe_across_threads_and_fork(void) {
    pthread_t threads[2];
    nicsel_selection *changed;
    size_t plain, size;
    int status;
    CHECK_OK(nicsel_context_open(NULL, GPU_NODE, NULL, NULL, &job.context));
    job.rails = chosen_by(job.context);
    CHECK_OK(nicsel_record_export(job.context, job.rails, job.record, sizeof job.record, &plain));

    CHECK_FAILS(report(99), NICSEL_ERR_ARGUMENT, "fault is 99");
    CHECK_FAILS(nicsel_report_pair(job.context, job.rails, "junk", 4, &job.pair, 6, NULL), NICSEL_ERR_ARGUMENT, "not a record");
    CHECK_FAILS(nicsel_report_unopened(NULL, job.rails, 0), NICSEL_ERR_ARGUMENT, "context is NULL");
    CHECK_OK(nicsel_record_export_for(job.context, job.rails, job.record, plain, NULL, 0, &size));
    CHECK_INT(size, plain);
    CHECK_OK(report(NICSEL_FAULT_PEER_LOST));
    CHECK_OK(nicsel_record_export_for(job.context, job.rails, job.record, plain, NULL, 0, &size));
    CHECK_INT(size, plain + 14);

    for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, keep_reporting, NULL));
    pid_t child = fork();
    if (!child) execlp(report(NICSEL_FAULT_NONE) == NICSEL_OK ? "true" : "false", "child", (char *)NULL);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));

    CHECK_OK(nicsel_selection_refresh(job.context, job.rails, &changed));
    CHECK(!changed);
    CHECK_OK(nicsel_report_unopened(job.context, job.rails, 0));
    CHECK_OK(nicsel_selection_refresh(job.context, job.rails, &changed));
    CHECK_STR(reason_for(changed, "mlx5_1"), "resting");
    nicsel_selection_free(changed);
    nicsel_selection_free(job.rails);
    nicsel_context_free(job.context);
}

int main(void) {
    a_users_slip_costs_no_transport();
    one_reading_is_judged_under_several_settings();
    reports_are_checked_and_safe_across_threads_and_fork();
    void *library = nicsel_dl_open();
    CHECK(library);
    CHECK_STR(NICSEL_DL(library, nicsel_version)(), nicsel_version());
    return 0;
}

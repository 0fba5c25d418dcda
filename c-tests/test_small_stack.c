/* Sources nested as deep as the limit allows, read on a thread with a stack of 64 KiB. */
#include <pthread.h>
#include <unistd.h>

#include "selection.h"

enum { STACK_BYTES = 64 * 1024, XML_DEPTH = 128 };

static char text[64 * 1024];

static void nest(const char *start, const char *open, int levels, const char *middle, const char *close,
                 const char *end) {
    strcpy(text, start);
    for (int level = 0; level < levels; level++) strcat(text, open);
    strcat(text, middle);
    for (int level = 0; level < levels; level++) strcat(text, close);
    strcat(text, end);
}

/* `device` is the NIC that `text` must give, or NULL if it is too deep. */
static void *select_from_text(void *device) {
    nicsel_config *config;
    nicsel_context *context;
    nicsel_selection *selection;
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set_topology(config, text, strlen(text)));
    if (!device) {
        CHECK_FAILS(nicsel_context_new(config, &context), NICSEL_ERR_SOURCE, "nested deeper");
        nicsel_config_free(config);
        return NULL;
    }
    context = context_from(config);
    CHECK_OK(nicsel_select(context, NULL, &selection));
    CHECK_STR(nicsel_selection_nic(selection, 0)->device, (const char *)device);
    nicsel_selection_free(selection);
    nicsel_context_free(context);
    return NULL;
}

static void on_a_small_stack(const char *device) {
    pthread_attr_t attributes;
    pthread_t thread;
    long least = sysconf(_SC_THREAD_STACK_MIN);
    CHECK(!pthread_attr_init(&attributes));
    CHECK(!pthread_attr_setstacksize(&attributes, least > STACK_BYTES ? least : (long)STACK_BYTES));
    CHECK(!pthread_create(&thread, &attributes, select_from_text, (void *)device));
    CHECK(!pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
}

int main(void) {
    for (int excess = 0; excess <= 1; excess++) {
        nest("<topology version='2.0'>", "<object type='Group'>", XML_DEPTH - 2 + excess,
             "<object type='PCIDev' pci_busid='0000:01:00.0' pci_type='0207 [15b3:1021]'>"
             "<object type='OSDev' osdev_type='3' name='mlx5_0'/></object>",
             "</object>", "</topology>");
        on_a_small_stack(excess ? NULL : "mlx5_0");

        nest("<system><cpu numaid='0'>", "<pci busid='0000:01:00.0'>", XML_DEPTH - 3 + excess,
             "<nic><net name='mlx5_1'/></nic>", "</pci>", "</cpu></system>");
        on_a_small_stack(excess ? NULL : "mlx5_1");
    }

    nest("{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"later\": ", "{\"a\": [", XML_DEPTH, "0", "]}",
         ", \"devices\": [{\"name\": \"mlx5_2\", \"ports\": [{\"number\": 1, \"kind\": \"infiniband\"}]}]}}");
    on_a_small_stack("mlx5_2");
    return 0;
}

/* flap COUNT: takes nic2 down and up COUNT times while threads keep refreshing and selecting.
 * Needs: nicsel
 */
#include <dirent.h>
#include <net/if.h>
#include <nicsel.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 3, PATIENCE_SECONDS = 30 };

static nicsel_context *context;
static atomic_int done, selections;

/* The digit of the device of one of three unbound ranks. At first they are on rxe1, rxe2 and rxe3. */
static int device_of(uint32_t rank) {
    nicsel_request request = {.struct_size = sizeof request, .flags = NICSEL_REQUEST_HAS_LOCAL_RANK,
                              .local_rank = rank, .local_size = 3, .cpus = "unbound"};
    nicsel_selection *selection;
    CHECK_INT(nicsel_select(context, &request, &selection), NICSEL_OK);
    int digit = nicsel_selection_nic(selection, 0)->device[3] - '0';
    nicsel_selection_free(selection);
    selections++;
    return digit;
}

static void *keep_selecting(void *refreshes) {
    while (!done) {
        if (refreshes) CHECK_INT(nicsel_context_refresh(context), NICSEL_OK);
        CHECK_INT(device_of(0), 1);
        CHECK_INT(device_of(2), 3);
        usleep(refreshes ? 50000 : 5000);
    }
    return NULL;
}

static void set_link_and_wait(int socket, int up) {
    struct ifreq request = {.ifr_name = "nic2"};
    CHECK(!ioctl(socket, SIOCGIFFLAGS, &request));
    request.ifr_flags = up ? request.ifr_flags | IFF_UP : request.ifr_flags & ~IFF_UP;
    CHECK(!ioctl(socket, SIOCSIFFLAGS, &request));
    for (time_t since = time(NULL); (device_of(1) == 2) != up;) {
        CHECK(time(NULL) - since < PATIENCE_SECONDS);
        CHECK_INT(nicsel_context_refresh(context), NICSEL_OK);
    }
}

static int open_files(void) {
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

int main(int argc, char **argv) {
    int flaps = argc > 1 ? atoi(argv[1]) : 0, control = socket(AF_INET, SOCK_DGRAM, 0), files = open_files();
    pthread_t threads[THREADS];
    CHECK_INT(nicsel_context_new(NULL, &context), NICSEL_OK);
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, keep_selecting, i ? NULL : context));
    for (int flap = 0; flap < flaps; flap++) {
        set_link_and_wait(control, 0);
        set_link_and_wait(control, 1);
    }
    done = 1;
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK_INT(open_files(), files);
    nicsel_context_free(context);
    context = NULL;
    printf("> %d flaps, %d selections\n", flaps, selections);
    return 0;
}

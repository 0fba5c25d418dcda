/* cc first_nic.c $(pkg-config --cflags --libs nicsel) */
#include <nicsel.h>
#include <stdio.h>

int main(void) {
    nicsel_selection *selection;
    nicsel_status status = nicsel_select(NULL, NULL, &selection);
    const nicsel_nic *nic = nicsel_selection_nic(selection, 0);
    if (status == NICSEL_OK)
        printf("%s port %u, GID %d: %s\n", nic->device, nic->port, nic->gid_index, nic->detail);
    else
        fprintf(stderr, "%s\n", nicsel_last_error());
    nicsel_selection_free(selection);
    return status;
}

/* The ompi-ofi policy against what Open MPI's own code chose, for every rank of every recorded case.
 * Needs: libfabric shared
 */
#include <glob.h>
#include <nicsel.h>

#include "fi_list.h"

#define SHARED "../shared"
enum { MOST_RANKS = 256, MOST_ENTRIES = 16, TEXT = 128 };

struct rank {
    char cpus[TEXT], gpu[TEXT], distances[TEXT];
    int package_rank, accelerator_rank, chosen;
};

static struct rank ranks[MOST_RANKS];
static const char *peer_cpus[MOST_RANKS], *peer_gpus[MOST_RANKS];
static int rank_count;

/* Lines of words, in which "-" stands for null. */
static FILE *query(const char *path, const char *filter) {
    char command[1024];
    snprintf(command, sizeof command, "jq -r '%s | map(. // \"-\" | tostring) | join(\" \")' '%s'", filter, path);
    FILE *lines = popen(command, "r");
    CHECK(lines);
    return lines;
}

static const char *or_null(const char *word) { return strcmp(word, "-") ? word : NULL; }

static nicsel_context *read_machine(const char *path) {
    char name[TEXT], topology[2 * TEXT];
    nicsel_config *config;
    nicsel_context *context;
    FILE *lines = query(path, "[.topology]");
    CHECK_INT(fscanf(lines, "%127s", name), 1);
    CHECK_INT(pclose(lines), 0);
    snprintf(topology, sizeof topology, SHARED "/topologies/%s", name);
    CHECK_INT(nicsel_config_new(&config), NICSEL_OK);
    CHECK_INT(nicsel_config_set(config, "policy", "ompi-ofi"), NICSEL_OK);
    CHECK_INT(nicsel_config_set(config, "from", topology), NICSEL_OK);
    CHECK_INT(nicsel_context_new(config, &context), NICSEL_OK);
    nicsel_config_free(config);
    return context;
}

static uint32_t address_format(const char *name) {
    if (!strcmp(name, "FI_SOCKADDR_IN")) return FI_SOCKADDR_IN;
    if (!strcmp(name, "FI_SOCKADDR_IN6")) return FI_SOCKADDR_IN6;
    if (!strcmp(name, "FI_SOCKADDR_IB")) return FI_SOCKADDR_IB;
    CHECK_STR(name, "FI_FORMAT_UNSPEC");
    return FI_FORMAT_UNSPEC;
}

static struct fi_info *read_list(const char *path) {
    char provider[TEXT], fabric[TEXT], domain[TEXT], pci[TEXT], format[TEXT];
    struct fi_info *list = NULL;
    FILE *lines = query(path, ".providers[] | [.prov_name, .fabric_name, .domain_name, .pci, .addr_format]");
    while (fscanf(lines, "%127s %127s %127s %127s %127s", provider, fabric, domain, pci, format) == 5)
        list_append(&list, provider, fabric, domain, or_null(pci))->addr_format = address_format(format);
    CHECK_INT(pclose(lines), 0);
    return list;
}

static void read_ranks(const char *path) {
    FILE *lines = query(path, ".ranks[] | [.local_rank, .cpuset, .gpu_pci, .distances, .package_rank // -1, "
                              ".accelerator_rank // -1, .chosen]");
    int local_rank;
    for (rank_count = 0; fscanf(lines, "%d", &local_rank) == 1; rank_count++) {
        CHECK(local_rank == rank_count && rank_count < MOST_RANKS);
        struct rank *rank = &ranks[rank_count];
        CHECK_INT(fscanf(lines, "%127s %127s %127s %d %d %d", rank->cpus, rank->gpu, rank->distances,
                         &rank->package_rank, &rank->accelerator_rank, &rank->chosen), 6);
        peer_cpus[rank_count] = or_null(rank->cpus);
        peer_gpus[rank_count] = or_null(rank->gpu);
    }
    CHECK_INT(pclose(lines), 0);
    CHECK(rank_count > 0);
}

/* With the peers nicsel works out the package rank; without them it is given Open MPI's. */
static nicsel_request request_of(int local_rank, int with_peers) {
    const struct rank *rank = &ranks[local_rank];
    nicsel_request request;
    memset(&request, 0, sizeof request);
    request.struct_size = sizeof request;
    request.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    request.local_rank = local_rank;
    request.local_size = rank_count;
    if (rank->accelerator_rank >= 0) {
        request.flags |= NICSEL_REQUEST_HAS_ACCELERATOR_RANK;
        request.accelerator_rank = rank->accelerator_rank;
    }
    if (with_peers) {
        request.peer_cpus = peer_cpus;
        request.peer_gpus = peer_gpus;
        return request;
    }
    request.cpus = peer_cpus[local_rank];
    request.gpu = peer_gpus[local_rank];
    if (rank->package_rank >= 0) {
        request.flags |= NICSEL_REQUEST_HAS_PACKAGE_RANK;
        request.package_rank = rank->package_rank;
    }
    return request;
}

static int choose(const nicsel_context *context, struct fi_info *list, nicsel_request request) {
    struct fi_info *entry;
    if (nicsel_select_fi_info(context, &request, list, fi_version(), &entry, NULL)) FAIL("%s", nicsel_last_error());
    return list_position(list, entry);
}

/* Asked for every rail, a rank gets them in the order of PMIx's distances. */
static void check_order(const nicsel_context *context, struct fi_info *list, int local_rank) {
    long distances[MOST_ENTRIES], last = 0;
    char *text = ranks[local_rank].distances;
    nicsel_request request = request_of(local_rank, 0);
    nicsel_selection *selection;
    const nicsel_nic *nic;
    struct fi_info *entry;
    if (!or_null(text)) return;
    for (int i = 0; *text != ']'; i++) {
        CHECK(i < MOST_ENTRIES);
        distances[i] = strtol(text + 1, &text, 10);
    }
    request.rails = NICSEL_RAILS_ALL;
    CHECK_INT(nicsel_select_fi_info(context, &request, list, fi_version(), &entry, &selection), NICSEL_OK);
    for (size_t i = 0; (nic = nicsel_selection_nic(selection, i)); i++) {
        CHECK(distances[list_position(list, nic->fi_info)] >= last);
        last = distances[list_position(list, nic->fi_info)];
    }
    nicsel_selection_free(selection);
}

static void check_case(const char *path) {
    /* Here Open MPI reads unset memory. Its rule gives what it chose without the entries in between. */
    static const int interleaved[] = {0, 4, 2, 6};
    nicsel_context *context = read_machine(path);
    struct fi_info *list = read_list(path);
    read_ranks(path);
    for (int rank = 0; rank < rank_count; rank++) {
        int expected = strstr(path, "summit-interleaved-8") ? interleaved[rank % 4] : ranks[rank].chosen;
        for (int with_peers = 0; with_peers < 2; with_peers++) {
            int chosen = choose(context, list, request_of(rank, with_peers));
            if (chosen != expected) FAIL("%s, rank %d: entry %d, not %d", path, rank, chosen, expected);
        }
        check_order(context, list, rank);
    }
    list_free(list);
    nicsel_context_free(context);
}

int main(void) {
    glob_t cases;
    int total = 0;
    check_libfabric_release();
    CHECK_INT(glob(SHARED "/cases/ompi-ofi/*.json", 0, NULL, &cases), 0);
    for (size_t i = 0; i < cases.gl_pathc; i++) {
        check_case(cases.gl_pathv[i]);
        total += rank_count;
    }
    printf("> %d ranks of %zu cases\n", total, cases.gl_pathc);
    globfree(&cases);
    return 0;
}

/* Records and pairs. */
#include "selection.h"

/* It has one length everywhere, as for an allgather. */
struct modex {
    unsigned char record[1024];
};

static const char *endpoints(const struct modex *ours, const struct modex *theirs) {
    static char made[256];
    nicsel_pair pairs[4];
    size_t count;
    made[0] = 0;
    nicsel_record_pair(ours, sizeof *ours, theirs, sizeof *theirs, pairs, 4, &count);
    for (size_t i = 0; i < count; i++)
        sprintf(made + strlen(made), "%u-%u at %u;", pairs[i].rail, pairs[i].peer_rail, pairs[i].bandwidth_mbps);
    return made;
}

/* A node with usNIC ports 10.1.0.HOST/24 at 40 Gb/s and 10.2.0.HOST/24 at 25, of which it uses those of `include`. */
static nicsel_context *node(int host, const char *include) {
    char capture[2048];
    nicsel_config *config;
    snprintf(capture, sizeof capture,
             "{'format': 'nicsel-capture', 'version': 1, 'machine': {'routes': [], 'devices': ["
             "{'name': 'usnic_0', 'ports': [{'number': 1, 'kind': 'usnic', 'rate_mbps': 40000, 'interface': 'eth0'}]},"
             "{'name': 'usnic_1', 'ports': [{'number': 1, 'kind': 'usnic', 'rate_mbps': 25000, 'interface': 'eth1'}]}],"
             "'interfaces': [{'name': 'eth0', 'addresses': ['10.1.0.%d/24']}, {'name': 'eth1', 'addresses': ['10.2.0.%d/24']}]}}",
             host, host);
    for (char *at = capture; (at = strchr(at, '\''));) *at = '"';
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set_topology(config, capture, strlen(capture)));
    CHECK_OK(nicsel_config_set(config, "include", include));
    CHECK_OK(nicsel_config_set(config, "rails", "all"));
    return context_from(config);
}

static struct modex modex_of(int host, const char *include) {
    struct modex modex = {{0}};
    nicsel_context *context = node(host, include);
    nicsel_selection *rails;
    size_t size;
    nicsel_select(context, NULL, &rails);
    CHECK_OK(nicsel_record_export(context, rails, &modex, sizeof modex, &size));
    nicsel_selection_free(rails);
    nicsel_context_free(context);
    return modex;
}

static void modules_meet_in_their_own_subnets(void) {
    struct modex both = modex_of(1, ""), other = modex_of(2, ""), none = modex_of(3, "nothing");
    struct modex first = modex_of(4, "usnic_0"), second = modex_of(5, "usnic_1");
    CHECK_STR(endpoints(&both, &other), "0-0 at 40000;1-1 at 25000;");
    CHECK_STR(endpoints(&both, &second), "1-0 at 25000;");
    CHECK_STR(endpoints(&second, &both), "0-1 at 25000;");
    CHECK_STR(endpoints(&first, &second), "");
    CHECK_CONTAINS(nicsel_last_error(), "(usNIC 10.1.0.4/24) reaches one of the peer's (usNIC 10.2.0.5/24)");
    CHECK_STR(endpoints(&both, &none), "");
    CHECK_CONTAINS(nicsel_last_error(), "the peer has no rail");
}

static void an_export_never_overruns(void) {
    nicsel_context *context = node(1, "");
    nicsel_selection *rails;
    const nicsel_nic *second;
    unsigned char room[57] = {0};
    size_t size;
    CHECK_OK(nicsel_select(context, NULL, &rails));
    second = nicsel_selection_nic(rails, 1);
    CHECK(second->plane == 1 && second->preference == 1 && second->node_index == 1);

    CHECK_OK(nicsel_record_export(context, rails, NULL, 0, &size));
    CHECK_INT(size, 16 + 2 * 21);
    CHECK_FAILS(nicsel_record_export(context, rails, room, sizeof room, &size), NICSEL_ERR_LENGTH, "takes 58 bytes");
    CHECK(size == 58 && room[0] == 0);
    CHECK_FAILS(nicsel_record_export(context, NULL, room, sizeof room, &size), NICSEL_ERR_ARGUMENT, "selection is NULL");
    CHECK_FAILS(nicsel_record_export(context, rails, NULL, 99, &size), NICSEL_ERR_ARGUMENT, "record is NULL");
    CHECK_FAILS(nicsel_record_export(context, rails, room, sizeof room, NULL), NICSEL_ERR_ARGUMENT, "size is NULL");
    nicsel_selection_free(rails);
    nicsel_context_free(context);
}

static void bad_records_are_refused(void) {
    struct modex ours = modex_of(1, ""), theirs = modex_of(2, "");
    nicsel_pair pair;
    size_t count;
#define PAIR(size) nicsel_record_pair(&ours, sizeof ours, &theirs, size, &pair, 1, &count)
    CHECK_OK(PAIR(58));
    CHECK(count == 1 && pair.bandwidth_mbps == 40000 && pair.path == NICSEL_PATH_DIRECT);
    CHECK_FAILS(PAIR(57), NICSEL_ERR_ARGUMENT, "the peer's record: it is cut short, at 57 of 58 bytes");
    CHECK_INT(count, 0);
    theirs.record[20] ^= 1;
    CHECK_FAILS(PAIR(58), NICSEL_ERR_ARGUMENT, "garbled");
    theirs.record[2] = 3;
    CHECK_FAILS(PAIR(58), NICSEL_ERR_UNSUPPORTED, "version 3");
    theirs.record[0] = 0;
    CHECK_FAILS(PAIR(58), NICSEL_ERR_ARGUMENT, "not a record");
    CHECK_FAILS(nicsel_record_pair(NULL, 0, &ours, 58, &pair, 1, &count), NICSEL_ERR_ARGUMENT, "ours is NULL");
    CHECK_FAILS(nicsel_record_pair(&ours, 58, &ours, 58, NULL, 1, &count), NICSEL_ERR_ARGUMENT, "pairs is NULL");
}

int main(void) {
    modules_meet_in_their_own_subnets();
    an_export_never_overruns();
    bad_records_are_refused();
    return 0;
}

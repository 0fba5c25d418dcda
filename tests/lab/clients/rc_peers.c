/* rc_peers DIR RANK SIZE [COMMAND]: one rank of a job that connects only what nicsel pairs.
 * Ranks exchange records and queue pair numbers through DIR, and send over every pair to every peer.
 * Then they send rounds over the first pair. Half-way, the last rank runs COMMAND, which may break a
 * link; a rank whose send fails goes on to the next pair, without a word to its peer.
 *
 * It prints "rails RANK DEVICE...", and for each peer "pairs RANK PEER OURS=THEIRS:PATH..." and
 * "ended RANK PEER OURS=THEIRS". If a peer has no pair, it prints nicsel's reason, and its status is 3.
 * Needs: nicsel libibverbs
 */
#include "rc.h"

enum { MOST_RANKS = 8, MOST_RAILS = 4, ROUNDS = 10, SLOT = 64, RECEIVES = 2, MEETING_SECONDS = 120 };

/* What one end of a pair tells the other. */
struct address {
    char device[16];
    uint32_t rail, qp_num;
    union ibv_gid gid;
};

/* The buffer's first slot is for sending, and the next two take turns to receive. */
struct link {
    struct rc_end end;
    unsigned sent, received, rounds;
    char name[40];
};

struct peer {
    nicsel_pair pairs[MOST_RAILS];
    struct link links[MOST_RAILS];
    size_t count, current;
};

static const char *dir;
static int rank, size;
static struct peer peers[MOST_RANKS];

static void publish(const char *topic, const void *data, size_t length) {
    char draft[512], path[512];
    snprintf(draft, sizeof draft, "%s/draft.%d", dir, rank);
    snprintf(path, sizeof path, "%s/%s.%d", dir, topic, rank);
    FILE *file = fopen(draft, "w");
    CHECK(file && fwrite(data, 1, length, file) == length && !fclose(file) && !rename(draft, path));
}

static size_t fetch(const char *topic, int from, void *data, size_t capacity) {
    char path[512];
    FILE *file;
    snprintf(path, sizeof path, "%s/%s.%d", dir, topic, from);
    for (time_t since = time(NULL); !(file = fopen(path, "r")); usleep(100000))
        if (time(NULL) - since > MEETING_SECONDS) FAIL("rank %d waits in vain for %s", rank, path);
    size_t length = fread(data, 1, capacity, file);
    fclose(file);
    return length;
}

static void barrier(const char *topic) {
    char nothing = 0;
    publish(topic, &nothing, 1);
    for (int other = 0; other < size; other++) fetch(topic, other, &nothing, 1);
}

static void find_pairs(const nicsel_context *context, const nicsel_selection *selection) {
    unsigned char ours[512], theirs[512];
    size_t our_size;
    CHECK_INT(nicsel_record_export(context, selection, ours, sizeof ours, &our_size), NICSEL_OK);
    publish("record", ours, our_size);
    for (int other = 0; other < size; other++) {
        if (other == rank) continue;
        struct peer *peer = &peers[other];
        size_t their_size = fetch("record", other, theirs, sizeof theirs);
        nicsel_status status =
            nicsel_record_pair(ours, our_size, theirs, their_size, peer->pairs, MOST_RAILS, &peer->count);
        if (status == NICSEL_NO_NIC) {
            printf("none %d %d %s\n", rank, other, nicsel_last_error());
            exit(3);
        }
        CHECK_INT(status, NICSEL_OK);
    }
}

static char *receive_slot(struct link *link, unsigned number) {
    return link->end.buffer + SLOT * (1 + number % RECEIVES);
}

static void post_receive(struct link *link, unsigned number) {
    struct ibv_sge target = {(uintptr_t)receive_slot(link, number), SLOT, link->end.mr->lkey};
    struct ibv_recv_wr receive = {.sg_list = &target, .num_sge = 1}, *bad;
    CHECK(!ibv_post_recv(link->end.qp, &receive, &bad));
}

static void connect_pairs(const nicsel_selection *selection) {
    static const char *const paths[] = {
        [NICSEL_PATH_ASSUMED] = "assumed", [NICSEL_PATH_DIRECT] = "direct", [NICSEL_PATH_ROUTED] = "routed"};
    static struct address ours[MOST_RANKS][MOST_RAILS], theirs[MOST_RANKS][MOST_RAILS];
    for (int other = 0; other < size; other++) {
        for (size_t i = 0; i < peers[other].count; i++) {
            uint32_t rail = peers[other].pairs[i].rail;
            const nicsel_nic *nic = nicsel_selection_nic(selection, rail);
            struct rc_end *end = &peers[other].links[i].end;
            rc_open_nic(end, nic);
            ours[other][i] = (struct address){.rail = rail, .qp_num = end->qp->qp_num, .gid = end->gid};
            snprintf(ours[other][i].device, sizeof ours[other][i].device, "%s", nic->device);
        }
    }
    publish("addresses", ours, sizeof ours);

    for (int other = 0; other < size; other++) {
        if (other == rank) continue;
        struct peer *peer = &peers[other];
        CHECK_INT(fetch("addresses", other, theirs, sizeof theirs), sizeof theirs);
        printf("pairs %d %d", rank, other);
        for (size_t i = 0; i < peer->count; i++) {
            struct link *link = &peer->links[i];
            const struct address *far = &theirs[rank][i];
            /* The peer's list is this one, with the ends exchanged. */
            CHECK(far->qp_num && far->rail == peer->pairs[i].peer_rail);
            snprintf(link->name, sizeof link->name, "%.15s=%.15s", ours[other][i].device, far->device);
            printf(" %s:%s", link->name, paths[peer->pairs[i].path]);
            int error = rc_connect_qp(link->end.qp, link->end.port, link->end.gid_index, far->gid, far->qp_num);
            if (error) FAIL("rank %d cannot connect %s to rank %d: %s", rank, link->name, other, strerror(error));
            for (unsigned number = 0; number < RECEIVES; number++) post_receive(link, number);
        }
        puts("");
    }
    barrier("connected");
}

/* Sends a message to the peer and takes one from it. Returns whether the link carried both. */
static int exchange(int other, struct link *link, int round) {
    struct ibv_sge source = {(uintptr_t)link->end.buffer, SLOT, link->end.mr->lkey};
    struct ibv_send_wr send = {.sg_list = &source, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad;
    snprintf(link->end.buffer, SLOT, "round %d from %d to %d", round, rank, other);
    CHECK(!ibv_post_send(link->end.qp, &send, &bad));

    for (time_t since = time(NULL); link->sent == link->rounds || link->received == link->rounds;) {
        struct ibv_wc wc;
        if (time(NULL) - since > MEETING_SECONDS) FAIL("rank %d hears nothing from %d on %s", rank, other, link->name);
        if (ibv_poll_cq(link->end.qp->send_cq, 1, &wc) != 1) usleep(10000);
        else if (wc.status != IBV_WC_SUCCESS) return 0;
        else if (wc.opcode == IBV_WC_RECV) link->received++;
        else link->sent++;
    }
    char expected[SLOT];
    snprintf(expected, sizeof expected, "round %d from %d to %d", round, other, rank);
    CHECK_STR(receive_slot(link, link->rounds), expected);
    post_receive(link, link->rounds++);
    return 1;
}

static void try_every_pair(void) {
    for (int other = 0; other < size; other++) {
        for (size_t i = 0; i < peers[other].count; i++) {
            struct link *link = &peers[other].links[i];
            if (!exchange(other, link, 0)) FAIL("rank %d does not reach rank %d by %s", rank, other, link->name);
        }
    }
}

static void send_rounds(int first, int last) {
    for (int round = first; round <= last; round++) {
        for (int other = 0; other < size; other++) {
            struct peer *peer = &peers[other];
            while (other != rank && !exchange(other, &peer->links[peer->current], round))
                if (++peer->current == peer->count) FAIL("rank %d has no pair left for rank %d", rank, other);
        }
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 4 || argc == 5);
    dir = argv[1];
    rank = atoi(argv[2]);
    size = atoi(argv[3]);
    CHECK(0 <= rank && rank < size && size <= MOST_RANKS);

    nicsel_context *context;
    CHECK_INT(nicsel_context_new(NULL, &context), NICSEL_OK);
    nicsel_selection *selection = rc_select(context, ibv_get_device_list(NULL), NULL);
    CHECK(selection);
    printf("rails %d", rank);
    for (size_t i = 0; i < nicsel_selection_nic_count(selection); i++)
        printf(" %s", nicsel_selection_nic(selection, i)->device);
    puts("");

    find_pairs(context, selection);
    connect_pairs(selection);
    try_every_pair();
    send_rounds(1, ROUNDS / 2);
    barrier("half-way");
    if (argc == 5 && rank == size - 1) CHECK_INT(system(argv[4]), 0);
    barrier("going-on");
    send_rounds(ROUNDS / 2 + 1, ROUNDS);
    for (int other = 0; other < size; other++)
        if (other != rank) printf("ended %d %d %s\n", rank, other, peers[other].links[peers[other].current].name);
    barrier("finished");
    return 0;
}

/* The class of each completion error, and bad input.
 * Headers: libfabric libibverbs
 */
#include <infiniband/verbs.h>
#include <limits.h>
#include <nicsel.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { OLDEST_ENTRY = 72 };

static const char *cause;
static char *end_of_readable;

/* The entry is of the oldest size, and ends where readable memory does. */
static nicsel_fault classify(const char *provider, uint64_t flags, int err, int prov_errno) {
    struct fi_cq_err_entry entry;
    memset(&entry, 0, sizeof entry);
    entry.flags = flags;
    entry.err = err;
    entry.prov_errno = prov_errno;
    void *oldest = memcpy(end_of_readable - OLDEST_ENTRY, &entry, OLDEST_ENTRY);
    cause = NULL;
    return nicsel_cq_error_classify(provider, (struct fi_cq_err_entry *)oldest, &cause);
}

static void readerr_has_one_meaning(void) {
    CHECK_INT(nicsel_readerr_normalize(OLDEST_ENTRY), 1);
    CHECK_INT(nicsel_readerr_normalize(1), 1);
    CHECK_INT(nicsel_readerr_normalize(0), 0);
    CHECK_INT(nicsel_readerr_normalize(-FI_EAGAIN), 0);
    CHECK_INT(nicsel_readerr_normalize(-FI_EINVAL), -FI_EINVAL);
    CHECK_INT(nicsel_readerr_normalize(PTRDIFF_MIN), PTRDIFF_MIN);
}

static void provider_operation_and_codes_all_count(void) {
    const struct {
        const char *provider;
        uint64_t flags;
        int err, prov_errno;
        nicsel_fault fault;
        const char *cause;
    } rows[] = {
        {"usnic", 0, FI_EIO, FI_ECRC, NICSEL_FAULT_REPOST, "damaged"},
        {"usnic", 0, FI_EIO, FI_ETRUNC, NICSEL_FAULT_REPOST, "damaged"},
        {"usnic", 0, FI_ECRC, FI_ECRC, NICSEL_FAULT_REPOST, "damaged"},
        {"usnic", 0, FI_ETRUNC, FI_ETRUNC, NICSEL_FAULT_REPOST, "damaged"},
        {"usnic", 0, FI_EIO, FI_ETIMEDOUT, NICSEL_FAULT_PEER_LOST, "cannot be reached"},
        {"usnic", 0, FI_EIO, FI_EOTHER, NICSEL_FAULT_FATAL, "kernel log"},
        {"usnic", 0, FI_EIO, 1, NICSEL_FAULT_UNKNOWN, "does not know"},
        {"usnic", FI_TAGGED | FI_RECV, FI_ETRUNC, FI_ETRUNC, NICSEL_FAULT_TRUNCATED, "longer"},
        {"usnic;ofi_rxd", FI_MSG | FI_RECV, FI_ETRUNC, FI_ETRUNC, NICSEL_FAULT_TRUNCATED, "longer"},
        {"psm2", FI_TAGGED | FI_RECV, FI_ETRUNC, 0, NICSEL_FAULT_TRUNCATED, "longer"},
        {"psm2", FI_TAGGED | FI_SEND, FI_ETRUNC, 0, NICSEL_FAULT_TRUNCATED, "peer's receive buffer"},
        {"psm2", FI_RMA | FI_WRITE, FI_ETRUNC, 0, NICSEL_FAULT_FATAL, "one-sided"},
        {"psm2", FI_TAGGED | FI_RECV, FI_ECRC, FI_ECRC, NICSEL_FAULT_FATAL, "checksum"},
        {"psm2", FI_TAGGED | FI_RECV, FI_ENOMSG, 0, NICSEL_FAULT_NO_MATCH, "peek"},
        {"psm2", FI_TAGGED | FI_SEND, FI_ENOMSG, 0, NICSEL_FAULT_UNKNOWN, "does not know"},
        {"efa", FI_MSG | FI_SEND, FI_ENORX, 0, NICSEL_FAULT_RETRY, "no receive posted"},
        {"efa", FI_MSG | FI_SEND, FI_EAGAIN, 0, NICSEL_FAULT_RETRY, "briefly"},
        {"efa", FI_MSG | FI_RECV, FI_EAGAIN, 0, NICSEL_FAULT_REPOST, "briefly"},
        {"efa", FI_MSG | FI_SEND, FI_EINVAL, 0, NICSEL_FAULT_LOCAL, "rejected"},
        /* efa's statuses, under the code of today's libfabric and under that of 1.17. */
        {"efa", FI_RMA | FI_WRITE, FI_EINVAL, 7, NICSEL_FAULT_PEER_LOST, "remote key"},
        {"efa", FI_MSG | FI_SEND, FI_EINVAL, 2, NICSEL_FAULT_FATAL, "inside the device"},
        {"efa", FI_MSG | FI_SEND, FI_EINVAL, 18, NICSEL_FAULT_PEER_LOST, "lacks a feature"},
        {"efa", FI_MSG | FI_SEND, FI_EINVAL, 5, NICSEL_FAULT_LOCAL, "not registered"},
        {"efa", FI_MSG | FI_SEND, FI_EMSGSIZE, 11, NICSEL_FAULT_PEER_LOST, "too short"},
        {"efa", FI_MSG | FI_SEND, FI_ENORX, 10, NICSEL_FAULT_RETRY, "no receive posted"},
        {"efa", FI_MSG | FI_SEND, FI_EHOSTUNREACH, 15, NICSEL_FAULT_PEER_LOST, "cannot be reached"},
        {"efa", FI_MSG | FI_RECV, FI_ETRUNC, -FI_ETRUNC, NICSEL_FAULT_TRUNCATED, "longer"},
        {"efa", FI_MSG | FI_RECV, FI_ECANCELED, 4127, NICSEL_FAULT_CANCELLED, "peer aborted"},
        {"efa", FI_MSG | FI_SEND, FI_EIO, 1, NICSEL_FAULT_CANCELLED, "flushed"},
        {"efa", FI_RMA | FI_READ, FI_EIO, 3, NICSEL_FAULT_LOCAL, "does not support"},
        {"efa", FI_MSG | FI_SEND, FI_EIO, 4, NICSEL_FAULT_LOCAL, "address handle"},
        {"efa", FI_MSG | FI_SEND, FI_EIO, 5, NICSEL_FAULT_LOCAL, "not registered"},
        {"efa", FI_MSG | FI_SEND, FI_EIO, 6, NICSEL_FAULT_LOCAL, "longer"},
        {"efa", FI_MSG | FI_SEND, FI_EIO, 13, NICSEL_FAULT_PEER_LOST, "on the way"},
        /* cxi's return codes. 36 is NO_TRANSLATION. */
        {"cxi", FI_TAGGED | FI_SEND, FI_EIO, 36, NICSEL_FAULT_LOCAL, "mapped and registered"},
        {"cxi", FI_TAGGED | FI_RECV, FI_ECANCELED, 36, NICSEL_FAULT_CANCELLED, "fi_cancel"},
        {"cxi", FI_ATOMIC | FI_WRITE, FI_EIO, 41, NICSEL_FAULT_LOCAL, "alignment"},
        {"cxi", FI_TAGGED | FI_SEND, FI_EIO, 50, NICSEL_FAULT_LOCAL, "rejected"},
        {"cxi", FI_TAGGED | FI_SEND, FI_EIO, 38, NICSEL_FAULT_FATAL, "PCIe"},
        {"cxi", FI_RMA | FI_WRITE, FI_EIO, 5, NICSEL_FAULT_PEER_LOST, "refused access"},
        {"cxi", FI_RMA | FI_WRITE, FI_EIO, 18, NICSEL_FAULT_PEER_LOST, "remote key"},
        {"cxi", FI_TAGGED | FI_SEND, FI_EIO, 53, NICSEL_FAULT_PEER_LOST, "on the way"},
        {"cxi", FI_TAGGED | FI_SEND, FI_EHOSTUNREACH, 2, NICSEL_FAULT_PEER_LOST, "cannot be reached"},
        {"udp", FI_MSG | FI_RECV, FI_EADDRNOTAVAIL, 0, NICSEL_FAULT_NEW_SENDER, "data arrived"},
        {"udp", FI_MSG | FI_SEND, FI_EADDRNOTAVAIL, 0, NICSEL_FAULT_PEER_LOST, "cannot be reached"},
        {"tcp", FI_MSG | FI_RECV, FI_ECANCELED, 0, NICSEL_FAULT_CANCELLED, "fi_cancel"},
        {"tcp", 0, FI_EOVERRUN, 0, NICSEL_FAULT_FATAL, "overran"},
        {"tcp", FI_MSG | FI_SEND, FI_EIO, IBV_WC_LOC_PROT_ERR, NICSEL_FAULT_PEER_LOST, "on the way"},
        {"verbs", FI_MSG | FI_SEND, FI_EIO, IBV_WC_LOC_PROT_ERR, NICSEL_FAULT_LOCAL, "lkey"},
        {"verbs", FI_MSG | FI_RECV, FI_ECANCELED, IBV_WC_WR_FLUSH_ERR, NICSEL_FAULT_CANCELLED, "flushed"},
        {"verbs;ofi_rxm", FI_SEND, FI_EIO, IBV_WC_RETRY_EXC_ERR, NICSEL_FAULT_PEER_LOST, "port, GID and subnet"},
        /* FI_EIO has the number of IBV_WC_WR_FLUSH_ERR, and FI_ENOMEM that of IBV_WC_RETRY_EXC_ERR. */
        {"verbs;ofi_rxm", FI_SEND, FI_EIO, FI_EIO, NICSEL_FAULT_PEER_LOST, "on the way"},
        {"verbs;ofi_rxm", FI_SEND, FI_ENOMEM, FI_ENOMEM, NICSEL_FAULT_LOCAL, "ulimit"},
        {"verbs", FI_SEND, FI_EIO, 999, NICSEL_FAULT_UNKNOWN, "does not know"},
        {"tcp", 0, 0, 0, NICSEL_FAULT_UNKNOWN, "does not know"},
        {"\xff", UINT64_MAX, INT_MIN, INT_MIN, NICSEL_FAULT_UNKNOWN, "does not know"},
        {"", 0, INT_MAX, INT_MAX, NICSEL_FAULT_UNKNOWN, "does not know"},
        {NULL, FI_RECV, FI_ETRUNC, 0, NICSEL_FAULT_UNKNOWN, "name is NULL"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        printf("row %zu\n", i);
        CHECK_INT(classify(rows[i].provider, rows[i].flags, rows[i].err, rows[i].prov_errno), rows[i].fault);
        CHECK_CONTAINS(cause, rows[i].cause);
    }
    CHECK_INT(nicsel_cq_error_classify("tcp", NULL, &cause), NICSEL_FAULT_UNKNOWN);
    CHECK_CONTAINS(cause, "entry is NULL");
    CHECK_INT(nicsel_cq_error_classify(NULL, NULL, NULL), NICSEL_FAULT_UNKNOWN);
}

static void what_open_mpi_takes_as_a_failed_peer_is_a_lost_peer(void) {
    const int codes[] = {FI_EIO, FI_EREMOTEIO, FI_EHOSTUNREACH, FI_EHOSTDOWN, FI_ECONNABORTED, FI_ECONNRESET, FI_ENOTCONN};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        CHECK_INT(classify("cxi", FI_RMA | FI_WRITE, codes[i], 0), NICSEL_FAULT_PEER_LOST);
}

static nicsel_fault class_of_status(int status) {
    switch (status) {
    case IBV_WC_SUCCESS:
        return NICSEL_FAULT_NONE;
    case IBV_WC_WR_FLUSH_ERR:
        return NICSEL_FAULT_CANCELLED;
    case IBV_WC_RETRY_EXC_ERR: case IBV_WC_RNR_RETRY_EXC_ERR: case IBV_WC_RESP_TIMEOUT_ERR:
    case IBV_WC_REM_ACCESS_ERR: case IBV_WC_REM_OP_ERR: case IBV_WC_REM_ABORT_ERR:
    case IBV_WC_REM_INV_REQ_ERR: case IBV_WC_REM_INV_RD_REQ_ERR: case IBV_WC_BAD_RESP_ERR:
        return NICSEL_FAULT_PEER_LOST;
    case IBV_WC_FATAL_ERR: case IBV_WC_GENERAL_ERR:
        return NICSEL_FAULT_FATAL;
    default:
        return status < 0 || status > IBV_WC_TM_RNDV_INCOMPLETE ? NICSEL_FAULT_UNKNOWN : NICSEL_FAULT_LOCAL;
    }
}

static void every_wc_status_has_a_class_and_a_sentence(void) {
    for (int status = -1; status <= IBV_WC_TM_RNDV_INCOMPLETE + 1; status++) {
        cause = NULL;
        CHECK_INT(nicsel_wc_status_classify(status, &cause), class_of_status(status));
        CHECK_CONTAINS(cause, ".");
    }
    CHECK_INT(nicsel_wc_status_classify(INT_MIN, NULL), NICSEL_FAULT_UNKNOWN);
}

int main(void) {
    size_t page = sysconf(_SC_PAGESIZE);
    void *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    end_of_readable = (char *)pages + page;
    CHECK_INT(mprotect(end_of_readable, page, PROT_NONE), 0);

    readerr_has_one_meaning();
    provider_operation_and_codes_all_count();
    what_open_mpi_takes_as_a_failed_peer_is_a_lost_peer();
    every_wc_status_has_a_class_and_a_sentence();
    return 0;
}

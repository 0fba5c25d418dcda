/* Real entries and real errors, from each symbol version and at each size of error entry. The
 * endpoints talk to themselves over loopback.
 * Needs: libfabric
 */
#include <dlfcn.h>

#include "fi_scenarios.h"

typedef int getinfo_function(uint32_t, const char *, const char *, uint64_t, const struct fi_info *,
                             struct fi_info **);

/* The library allocates the hints at its full size, so they suit every symbol version. */
static struct fi_info *find(const char *symbol_version, uint32_t api, const char *provider, enum fi_ep_type type) {
    getinfo_function *getinfo = (getinfo_function *)dlvsym(RTLD_DEFAULT, "fi_getinfo", symbol_version);
    struct fi_info *hints = endpoint_hints(provider, type), *list;
    printf("%s from %s, API %u.%u\n", provider, symbol_version, FI_MAJOR(api), FI_MINOR(api));
    CHECK(getinfo);
    if (api < FI_VERSION(1, 5)) hints->domain_attr->mr_mode = FI_MR_UNSPEC;
    CHECK_FI(getinfo(api, "127.0.0.1", NULL, FI_SOURCE, hints, &list));
    fi_freeinfo(hints);
    return list;
}

static void datagrams_have_no_prefix(const char *symbol_version, uint32_t api) {
    struct fi_info *info = find(symbol_version, api, "udp", FI_EP_DGRAM);
    struct endpoint endpoint;
    endpoint_open(&endpoint, info);
    CHECK_INT(endpoint.prefix.payload_offset, 0);
    CHECK_INT(endpoint.prefix.max_payload, info->ep_attr->max_msg_size);
    CHECK_INT(endpoint.prefix.max_inject_payload, info->tx_attr->inject_size);
    check_round_trip(&endpoint, 1);
    check_round_trip(&endpoint, endpoint.prefix.max_payload);
    endpoint_close(&endpoint);
    fi_freeinfo(info);
}

static void errors_are_classified(const char *symbol_version, uint32_t api, const char *provider, size_t entry_size) {
    struct fi_info *info = find(symbol_version, api, provider, FI_EP_RDM);
    struct endpoint endpoint;
    struct fi_cq_err_entry none[2]; /* Room for an entry newer than the headers. */
    memset(none, 0, sizeof none);
    endpoint_open(&endpoint, info);
    CHECK_INT(endpoint_error_entry_size(&endpoint), entry_size);
    CHECK_INT(nicsel_readerr_normalize(fi_cq_readerr(endpoint.cq, none, 0)), 0);
    check_truncation_and_cancellation(&endpoint);
    endpoint_close(&endpoint);
    fi_freeinfo(info);
}

/* Nothing is sent afterwards, because 1.17's tcp also drops the connection. */
static void a_layered_provider_reports_truncation(void) {
    struct fi_info *info = endpoint_find("tcp;ofi_rxm", FI_EP_RDM, "127.0.0.1");
    struct endpoint endpoint;
    endpoint_open(&endpoint, info);
    endpoint.tagged = 1;
    check_round_trip(&endpoint, 100);
    CHECK_INT(provoke_truncation(&endpoint), NICSEL_FAULT_TRUNCATED);
    endpoint_close(&endpoint);
    fi_freeinfo(info);
}

static void a_host_built_for_a_newer_release_gets_a_version_that_works(void) {
    uint32_t too_new = fi_version() + 1, api;
    struct fi_info *list;
    CHECK_INT(fi_getinfo(too_new, NULL, NULL, 0, NULL, &list), -FI_ENOSYS);
    CHECK_INT(nicsel_fi_version_choose(too_new, fi_version(), &api), NICSEL_OK);
    datagrams_have_no_prefix("FABRIC_1.3", api);
}

int main(void) {
    setenv("FI_PROVIDER", "udp,tcp,sockets,ofi_rxm", 1);
    setenv("FI_UNIVERSE_SIZE", "16", 1);
    check_libfabric_major();
    a_host_built_for_a_newer_release_gets_a_version_that_works();
    datagrams_have_no_prefix("FABRIC_1.0", FI_VERSION(1, 1));
    datagrams_have_no_prefix("FABRIC_1.1", FI_VERSION(1, 5));
    datagrams_have_no_prefix("FABRIC_1.2", FI_VERSION(1, 7));
    errors_are_classified("FABRIC_1.0", FI_VERSION(1, 4), "sockets", 72);
    errors_are_classified("FABRIC_1.3", FI_VERSION(1, 17), "sockets", 80);
    a_layered_provider_reports_truncation();
    if (fi_version() >= FI_VERSION(1, 20)) errors_are_classified("FABRIC_1.7", FI_VERSION(1, 20), "tcp;ofi_rxm", 88);
    if (fi_version() >= FI_VERSION(2, 0)) errors_are_classified("FABRIC_1.8", FI_VERSION(2, 0), "tcp", 88);
    if (fi_version() >= FI_VERSION(2, 5)) datagrams_have_no_prefix("FABRIC_1.9", FI_VERSION(2, 5));
    return 0;
}

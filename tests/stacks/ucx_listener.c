/* ucx_listener ADDRESS: listens on an IPv4 address of this node, and connects a UCX client to that, as UCXX and Dask do.
 * The status is 0 if the two are connected, and 1 if UCX finds no way.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { PORT = 13337, SECONDS = 120 };

static ucp_worker_h worker;

static void require(ucs_status_t status) {
    if (status == UCS_OK) return;
    puts(ucs_status_string(status));
    fflush(stdout);
    _exit(1);
}

static void on_error(void *argument, ucp_ep_h endpoint, ucs_status_t status) {
    (void)argument, (void)endpoint;
    require(status);
}

static ucp_ep_h make_endpoint(ucp_ep_params_t parameters) {
    ucp_ep_h endpoint;
    parameters.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    parameters.err_handler.cb = on_error;
    require(ucp_ep_create(worker, &parameters, &endpoint));
    return endpoint;
}

static void on_request(ucp_conn_request_h request, void *argument) {
    (void)argument;
    make_endpoint((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = request});
}

int main(int argc, char **argv) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT + getpid() % 1000)};
    ucs_sock_addr_t place = {(struct sockaddr *)&address, sizeof address};
    ucp_context_h context;
    ucp_listener_h listener;
    if (argc != 2 || !inet_aton(argv[1], &address.sin_addr)) abort();
    alarm(SECONDS);

    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_listener_params_t listening = {
        .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
        .sockaddr = place,
        .conn_handler.cb = on_request};
    require(ucp_init(&features, NULL, &context));
    require(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    require(ucp_listener_create(worker, &listening, &listener));

    ucp_ep_h client = make_endpoint((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                                                      .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                                      .sockaddr = place});
    void *flush = ucp_ep_flush_nbx(client, &(ucp_request_param_t){0});
    if (!UCS_PTR_IS_PTR(flush)) require(UCS_PTR_STATUS(flush));
    while (flush && ucp_request_check_status(flush) == UCS_INPROGRESS) ucp_worker_progress(worker);
    if (flush) require(ucp_request_check_status(flush));
    _exit(0);
}

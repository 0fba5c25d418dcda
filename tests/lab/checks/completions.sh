# shellcheck shell=bash
# Real completion errors get the right class and cause.
. tests/lab/libfabric.sh

check "verbs statuses" wc_errors rxe1 1
check_on_each_libfabric "FI_ETRUNC and FI_ECANCELED on verbs;ofi_rxm" fi_errors 'verbs;ofi_rxm' rdm 192.0.2.11
check_on_each_libfabric "a verbs status inside a libfabric error" fi_errors verbs dgram 192.0.2.11

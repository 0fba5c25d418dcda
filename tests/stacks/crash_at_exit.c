/* Stands in for a preload library with a fault in its teardown. */
#include <signal.h>

__attribute__((destructor)) static void crash(void) { raise(SIGSEGV); }

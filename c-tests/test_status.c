/* The calls that need no handle. */
#include <nicsel.h>

#include "check.h"

int main(void) {
    CHECK_STR(nicsel_last_error(), "");
    CHECK_INT(atoi(nicsel_version()), 1);
    return 0;
}

#include "tools/common/memory.h"

#include <stdlib.h>

#include "base/log.h"
#include "tools/common/status.h"

void memory_ran_out(void) {
    log_line("out of memory");
    exit(STATUS_BAD_INPUT);
}

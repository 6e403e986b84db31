#include "inject/caller.h"

#include <errno.h>

#include "inject/usual_path.h"

struct caller *caller_get(void) {
    static _Thread_local struct caller own;
    struct caller *caller = &own;
    __asm__("" : "+r"(caller)); /* Or the compiler asks the loader again at each use. */
    if (RARELY(!caller->errno_address))
        caller->errno_address = &errno;
    return caller;
}

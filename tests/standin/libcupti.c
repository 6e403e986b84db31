/* The stand-in's libcupti. Its other functions are in the stand-in driver, which it needs; linked
 * without that, it stands for a CUPTI that is too old. */
#include "tests/standin/standin.h"

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

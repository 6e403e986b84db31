/* Contexts and modules as they come and go. */
#pragma once

#include "collectors/api.h"

/* For a callback of CUPTI's resource domain. */
void resources_notify(CUpti_CallbackId id, const CUpti_ResourceData *data);

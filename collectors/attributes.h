/* What the driver says of a device and of a function, and the occupancy that follows. */
#pragma once

#include "collectors/api.h"
#include "schema/records.h"

struct device_attributes {
    struct device_record record;
    int threads_per_block, registers_per_block, warp_size;
    int shared_bytes_per_block, optin_shared_bytes_per_block, reserved_shared_bytes_per_block;
};

struct function_attributes {
    int registers, local_bytes, static_shared_bytes, max_block_threads;
    int carveout; /* A percentage, or -1 for the driver's choice. */
};

bool attributes_of_device(const struct api *api, CUdevice device, struct device_attributes *out);
bool attributes_of_function(const struct api *api, CUfunction function,
                            struct function_attributes *out);

/* Theoretical occupancy from NVIDIA's calculator, what limits it, and the next step up.
 * Leaves `out` alone if the calculator does not know the device. */
void attributes_occupancy(const struct device_attributes *device,
                          const struct function_attributes *function, int barriers,
                          const struct dimensions *dimensions, struct occupancy_record *out);

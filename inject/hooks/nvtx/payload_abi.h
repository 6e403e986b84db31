/* The layouts and numbers of NVTX's payload extension that the library relies on. They are stated
 * here because nvToolsExtPayload.h is missing from older toolkits that the library builds with,
 * while programs such as NCCL bring their own copy. The tests use the real header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct extension_segment {
    size_t id, slot_count;
    intptr_t *slots;
};

/* The start of nvtxExtModuleInfo_t. */
struct extension_module {
    uint16_t nvtx_version, size, id, compatibility;
    size_t segment_count;
    struct extension_segment *segments;
};

enum { PAYLOAD_MODULE_ID = 2, PAYLOAD_MAJOR_VERSION = 1 };

enum payload_slot {
    SLOT_SCHEMA_REGISTER = 0,
    SLOT_RANGE_PUSH = 3,
    SLOT_RANGE_POP = 4,
    SLOT_RANGE_START = 5,
    SLOT_RANGE_END = 6,
};

/* nvtxPayloadData_t */
struct payload {
    uint64_t schema_id;
    size_t size; /* SIZE_MAX if the program does not say. */
    const char *bytes;
};

/* nvtxPayloadSchemaEntry_t */
struct schema_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length;
    uint64_t offset; /* After the first entry, 0 leaves it to the rules of alignment. */
    const void *semantics, *reserved;
};

enum entry_flag {
    ENTRY_POINTER = 1 << 1,
    ENTRY_RELATIVE = 3 << 2, /* The value is an offset, from the payload or from the entry. */
    ENTRY_ARRAY_KIND = 7 << 4,
    ENTRY_ARRAY_FIXED = 1 << 4,
    ENTRY_ARRAY_ZERO_TERMINATED = 2 << 4,
    ENTRY_DEEP_COPY = 1 << 8,
    ENTRY_ROLE = 3 << 10,
    ENTRY_ROLE_MESSAGE = 1 << 10,
};

enum entry_type {
    ENTRY_STRING = 75,
    ENTRY_STRING_UTF8 = 76,
    ENTRY_STRING_UTF16 = 77,
    ENTRY_STRING_UTF32 = 78,
    ENTRY_REGISTERED_STRING = 80,
};

/* The start of nvtxPayloadSchemaAttr_t. An optional field counts only if it is in `fields`. */
struct schema_attributes {
    uint64_t fields;
    const char *name;
    uint64_t type, flags;
    const struct schema_entry *entries;
    size_t entry_count, payload_bytes, pack_alignment;
    uint64_t id;
};

enum { SCHEMA_STATIC = 1, SCHEMA_DYNAMIC = 2 };

enum schema_field {
    FIELD_TYPE = 1 << 2,
    FIELD_ENTRIES = 1 << 4,
    FIELD_ENTRY_COUNT = 1 << 5,
    FIELD_PACK_ALIGNMENT = 1 << 7,
    FIELD_ID = 1 << 8,
};

/* The ids that a tool hands out start here. */
#define FIRST_GENERATED_SCHEMA_ID (UINT64_C(1) << 32)

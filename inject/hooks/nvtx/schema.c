#include "inject/hooks/nvtx/schema.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"

enum message_form { MESSAGE_NONE, MESSAGE_EMBEDDED, MESSAGE_POINTER, MESSAGE_HANDLE };

/* Where the payloads of a schema have their message. */
struct message {
    enum message_form form;
    size_t offset, unit_bytes, most_units;
};

struct schema {
    struct schema *next;
    const void *domain;
    uint64_t id;
    struct message message;
};

/* Only ever added to, at its start, so it is read without a lock. */
static _Atomic(struct schema *) schemas;
static _Atomic uint64_t next_generated_id = FIRST_GENERATED_SCHEMA_ID;

/* The size of each predefined type on a 64-bit Linux host, which is also its alignment. That of a
 * string is the size of one code unit. 0 for any other type, such as a nested schema. */
static size_t bytes_of_type(uint64_t type) {
    // clang-format off
    static const unsigned char sizes[] = {
        [1] = 1, 1, 2, 2, 4, 4, 8, 8, 8, 8, /* char to unsigned long long */
        [11] = 1, 1, 2, 2, 4, 4, 8, 8,      /* int8_t to uint64_t */
        [19] = 4, 8, 16, 8, 8,              /* float, double, long double, size_t, an address */
        [24] = 4, 1, 2, 4,                  /* wchar_t, char8_t to char32_t */
        [32] = 1, 16, 16,                   /* a byte, and 128-bit integers */
        [42] = 2, 4, 8, 16, [50] = 2,       /* floats of 16 to 128 bits, and bfloat16 */
        [68] = 4, 4, 8, 4, 8, 4, 8,         /* a category, a colour, a scope, process and thread ids */
        [ENTRY_STRING] = 1, 1, 2, 4,
        [ENTRY_REGISTERED_STRING] = 8,
    };
    // clang-format on
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static bool is_string(const struct schema_entry *entry) {
    return entry->type >= ENTRY_STRING && entry->type <= ENTRY_STRING_UTF32;
}

static bool is_pointer(const struct schema_entry *entry) {
    return entry->flags & (ENTRY_POINTER | ENTRY_DEEP_COPY);
}

/* 0 if it is not known. */
static size_t alignment_of(const struct schema_entry *entry) {
    if (entry->flags & ENTRY_RELATIVE)
        return 0;
    return is_pointer(entry) ? sizeof(void *) : bytes_of_type(entry->type);
}

/* 0 if it is not known, or differs from payload to payload. */
static size_t bytes_of_entry(const struct schema_entry *entry) {
    uint64_t array = entry->flags & ENTRY_ARRAY_KIND;
    if (is_pointer(entry) || (!array && !is_string(entry)))
        return alignment_of(entry);
    return !array || array == ENTRY_ARRAY_FIXED ? alignment_of(entry) * entry->length : 0;
}

static struct message message_at(const struct schema_entry *entry, size_t offset) {
    uint64_t array = entry->flags & ENTRY_ARRAY_KIND;
    struct message message = {MESSAGE_NONE, offset, bytes_of_type(entry->type),
                              entry->length ? entry->length : SIZE_MAX};
    bool has_fixed_length = entry->length && (!array || array == ENTRY_ARRAY_FIXED);
    bool ends_at_zero =
        !entry->length && (array == ENTRY_ARRAY_ZERO_TERMINATED || (!array && is_pointer(entry)));
    if ((entry->flags & ENTRY_ROLE) != ENTRY_ROLE_MESSAGE || entry->flags & ENTRY_RELATIVE)
        return message;
    if (entry->type == ENTRY_REGISTERED_STRING && !array && !is_pointer(entry))
        message.form = MESSAGE_HANDLE;
    else if (is_string(entry) && (has_fixed_length || ends_at_zero))
        message.form = is_pointer(entry) ? MESSAGE_POINTER : MESSAGE_EMBEDDED;
    return message;
}

static struct message find_message(const struct schema_attributes *schema) {
    const uint64_t needed = FIELD_TYPE | FIELD_ENTRIES | FIELD_ENTRY_COUNT;
    struct message last = {.form = MESSAGE_NONE};
    if ((schema->fields & needed) != needed || !schema->entries ||
        (schema->type != SCHEMA_STATIC && schema->type != SCHEMA_DYNAMIC))
        return last;
    size_t packing = schema->fields & FIELD_PACK_ALIGNMENT ? schema->pack_alignment : 0;
    size_t end_of_previous = 0; /* 0 if it is not known. */
    for (size_t i = 0; i < schema->entry_count; i++) {
        const struct schema_entry *entry = &schema->entries[i];
        size_t alignment = packing && packing < alignment_of(entry) ? packing : alignment_of(entry);
        size_t offset = entry->offset;
        if (!offset && alignment)
            offset = (end_of_previous + alignment - 1) / alignment * alignment;
        bool is_placed = offset || i == 0;
        struct message message = message_at(entry, offset);
        if (is_placed && message.form != MESSAGE_NONE)
            last = message;
        end_of_previous = is_placed && bytes_of_entry(entry) ? offset + bytes_of_entry(entry) : 0;
    }
    return last;
}

static struct message message_of_schema(const void *domain, uint64_t id) {
    for (const struct schema *schema = schemas; schema; schema = schema->next)
        if (schema->id == id && schema->domain == domain)
            return schema->message;
    return (struct message){.form = MESSAGE_NONE};
}

static bool is_same(struct message a, struct message b) {
    return a.form == b.form && a.offset == b.offset && a.unit_bytes == b.unit_bytes &&
           a.most_units == b.most_units;
}

/* Hides any earlier schema with this id. Most have no message, and need no place in the list. */
static void remember(const void *domain, uint64_t id, struct message message) {
    if (is_same(message, message_of_schema(domain, id)))
        return;
    int saved_errno = errno;
    struct schema *schema = malloc(sizeof *schema);
    errno = saved_errno;
    if (!schema)
        return;
    *schema = (struct schema){schemas, domain, id, message};
    while (!atomic_compare_exchange_weak(&schemas, &schema->next, schema))
        ;
}

uint64_t nvtx_schema_register(const void *domain, const struct schema_attributes *attributes) {
    if (!attributes)
        return 0;
    uint64_t id =
        attributes->fields & FIELD_ID && attributes->id ? attributes->id : next_generated_id++;
    struct message message = find_message(attributes);
    remember(domain, id, message);
    return message.form == MESSAGE_NONE ? 0 : id;
}

static void read_message(struct message message, const struct payload *payload,
                         struct nvtx_name *name) {
    if (message.form == MESSAGE_NONE || !payload->bytes || message.offset >= payload->size)
        return;
    const char *at = payload->bytes + message.offset;
    size_t bytes_left = payload->size - message.offset;
    if (message.form == MESSAGE_EMBEDDED) {
        size_t units_left = bytes_left / message.unit_bytes;
        *name = nvtx_name_read(at, message.unit_bytes,
                               units_left < message.most_units ? units_left : message.most_units);
        return;
    }
    const void *address = NULL;
    if (bytes_left >= sizeof address)
        memcpy(&address, at, sizeof address);
    if (address)
        *name = message.form == MESSAGE_HANDLE
                    ? nvtx_name_of_handle(address)
                    : nvtx_name_read(address, message.unit_bytes, message.most_units);
}

void nvtx_schema_read_message(const void *domain, const struct payload *payloads, size_t count,
                              struct nvtx_name *name) {
    for (size_t i = 0; payloads && i < count; i++)
        read_message(message_of_schema(domain, payloads[i].schema_id), &payloads[i], name);
}

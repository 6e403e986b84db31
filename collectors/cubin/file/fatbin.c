#include "collectors/cubin/file/fatbin.h"

#include <ar.h>
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "collectors/cubin/file/cubin_header.h"
#include "collectors/cubin/file/elf_file.h"

enum {
    CONTAINER_HEADER_BYTES = 16,
    ENTRY_HEADER_BYTES = 48, /* At least; 64 where it is compressed. */
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_VARIANT_A = 0x100000,
    FLAG_VARIANT_F = 0x200000,
    /* NVIDIA's libraries reach 134. Small entries may pack better, as when they hold zeroed data.
     */
    MAX_RATIO = 2000,
    ANY_RATIO_BYTES = 16 << 20,
};

struct walk {
    fatbin_visitor *visit;
    void *state;
    struct reason *why;
    int fatbins; /* Seen so far. */
};

static bool walk_entries(struct walk *walk, struct bytes rest) {
    walk->fatbins++;
    while (rest.size) {
        uint64_t header_bytes = bytes_word(rest, 4);
        uint64_t padded_bytes = bytes_number(rest, 8, 8);
        if (header_bytes < ENTRY_HEADER_BYTES || !bytes_hold(rest, header_bytes, padded_bytes))
            return fail(walk->why, "it is truncated or damaged: an entry is not inside its fatbin");
        struct bytes header = bytes_slice(rest, 0, header_bytes);
        struct code_entry entry = {.kind = (unsigned)bytes_number(header, 0, 2),
                                   .architecture = (int)bytes_number(header, 28, 2),
                                   .fatbin_no = walk->fatbins,
                                   .stored = bytes_slice(rest, header_bytes, padded_bytes),
                                   .flags = bytes_number(header, 40, 8),
                                   .unpacked_bytes = bytes_number(header, 56, 8)};
        if (entry.flags & (FLAG_VARIANT_A | FLAG_VARIANT_F))
            entry.variant = entry.flags & FLAG_VARIANT_A ? 'a' : 'f';
        if (entry.flags & (FLAG_LZ4 | FLAG_ZSTD))
            entry.stored = bytes_slice(entry.stored, 0, bytes_word(header, 16));
        if (!walk->visit(&entry, walk->state, walk->why))
            return false;
        rest = bytes_from(rest, header_bytes + padded_bytes);
    }
    return true;
}

/* The linker joins containers, with zeros between them where it aligns them. */
static bool walk_containers(struct walk *walk, struct bytes rest) {
    while (rest.size) {
        if (!rest.data[0]) {
            rest = bytes_from(rest, 1);
            continue;
        }
        uint64_t header_bytes = bytes_number(rest, 6, 2);
        uint64_t size = bytes_number(rest, 8, 8);
        if (bytes_word(rest, 0) != FATBIN_MAGIC)
            return fail(walk->why, "it is damaged: a fatbin does not start as one");
        if (header_bytes < CONTAINER_HEADER_BYTES || !bytes_hold(rest, header_bytes, size))
            return fail(walk->why, "it is truncated or damaged: a fatbin is not inside it");
        if (!walk_entries(walk, bytes_slice(rest, header_bytes, size)))
            return false;
        rest = bytes_from(rest, header_bytes + size);
    }
    return true;
}

static bool walk_elf(struct walk *walk, struct bytes file) {
    struct code_entry cubin = {
        .kind = CODE_CUBIN, .architecture = cubin_architecture(file), .stored = file};
    if (cubin.architecture != UNKNOWN) {
        cubin.fatbin_no = ++walk->fatbins;
        return walk->visit(&cubin, walk->state, walk->why);
    }
    struct elf_file elf;
    if (!elf_file_open(&elf, file, walk->why))
        return false;
    /* A linked program keeps its -rdc objects too, but runs only what was linked from them. */
    bool is_linked = elf.header.e_type != ET_REL && elf_file_find(&elf, ".nv_fatbin");
    uint64_t walked_bytes = 0;
    for (uint32_t i = 1; i < elf.section_count; i++) {
        struct elf_section section = elf_file_section(&elf, i);
        if (strcmp(section.name, ".nv_fatbin") != 0 &&
            (is_linked || strcmp(section.name, "__nv_relfatbin") != 0))
            continue;
        walked_bytes += section.data.size;
        if (walked_bytes > file.size)
            return fail(walk->why, "it is damaged: its sections overlap");
        if (!walk_containers(walk, section.data))
            return false;
    }
    return true;
}

static bool walk_archive(struct walk *walk, struct bytes file) {
    struct ar_hdr header;
    for (uint64_t at = SARMAG; at < file.size;) {
        char digits[sizeof header.ar_size + 1] = "";
        bool is_whole = bytes_copy(file, at, &header, sizeof header) &&
                        memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) == 0;
        if (is_whole)
            memcpy(digits, header.ar_size, sizeof header.ar_size);
        uint64_t size = strtoull(digits, NULL, 10);
        at += sizeof header;
        if (!is_whole || !bytes_hold(file, at, size))
            return fail(walk->why,
                        "it is truncated or damaged: a member is not inside the archive");
        struct bytes member = bytes_slice(file, at, size);
        if (bytes_start_with(member, ELFMAG) && !walk_elf(walk, member))
            return false;
        at += size + size % 2;
    }
    return true;
}

static bool is_ptx(struct bytes file) {
    size_t start_bytes = file.size < CODE_START_BYTES ? file.size : CODE_START_BYTES;
    return file.data && memmem(file.data, start_bytes, ".target sm_", strlen(".target sm_"));
}

bool fatbin_is_code(struct bytes start) {
    return bytes_start_with(start, ELFMAG) || bytes_start_with(start, ARMAG) ||
           bytes_start_with(start, "!<thin>") || bytes_word(start, 0) == FATBIN_MAGIC ||
           is_ptx(start);
}

bool fatbin_walk(struct bytes file, fatbin_visitor *visit, void *state, struct reason *why) {
    struct walk walk = {visit, state, why, 0};
    if (bytes_start_with(file, ELFMAG))
        return walk_elf(&walk, file);
    if (bytes_start_with(file, ARMAG))
        return walk_archive(&walk, file);
    if (bytes_word(file, 0) == FATBIN_MAGIC)
        return walk_containers(&walk, file);
    if (bytes_start_with(file, "!<thin>"))
        return fail(why, "it is a thin archive, which holds no code; inspect its objects");
    if (is_ptx(file))
        return fail(why, "it is PTX, which has no registers or spills yet; compile it with ptxas");
    return fail(why, file.size ? "it is no executable, library, object, fatbin or cubin"
                               : "it is empty");
}

bool fatbin_unpack(const struct code_entry *entry, struct bytes *image, void **buffer,
                   struct reason *why) {
    struct bytes packed = *image = entry->stored;
    uint64_t size = entry->unpacked_bytes;
    *buffer = NULL;
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return true;
    if (size > CUBIN_MAX_BYTES || packed.size > CUBIN_MAX_BYTES)
        return fail(why, "it unpacks to more than the limit of %d MiB", CUBIN_MAX_BYTES >> 20);
    if (size > ANY_RATIO_BYTES && size / MAX_RATIO > packed.size)
        return fail(why, "it unpacks to more than the limit of %d times its size", MAX_RATIO);
    *buffer = malloc(size + 1);
    if (!*buffer)
        return fail_memory(why);
    *image = (struct bytes){*buffer, size};
    bool is_whole =
        packed.size &&
        (entry->flags & FLAG_ZSTD ? ZSTD_decompress(*buffer, size, packed.data, packed.size) == size
                                  : LZ4_decompress_safe((const char *)packed.data, *buffer,
                                                        (int)packed.size, (int)size) == (int)size);
    return is_whole || fail(why, "it is damaged: it does not unpack");
}

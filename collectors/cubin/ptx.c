#include "collectors/cubin/ptx.h"

#include <stdlib.h>

#include "base/containers.h"
#include "base/names.h"
#include "collectors/cubin/file/elf_file.h"
#include "collectors/cubin/file/fatbin.h"

enum { WRAPPER_MAGIC = 0x466243b1, WHOLE_PROGRAM_WRAPPER = 1, LINKED_WRAPPER = 2 };

struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *units; /* A linked image's fatbins in __nv_relfatbin, and then NULL. */
};

/* Zeroed if the image is no wrapper. */
static struct wrapper wrapper_at(const void *image) {
    struct wrapper wrapper = {0};
    if (bytes_word((struct bytes){image, strnlen(image, sizeof(uint32_t))}, 0) != WRAPPER_MAGIC)
        return wrapper;
    memcpy(&wrapper, image, offsetof(struct wrapper, units));
    if (wrapper.version == LINKED_WRAPPER)
        memcpy(&wrapper, image, sizeof wrapper);
    return wrapper;
}

static struct bytes cubin_at(const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t sections_end = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    size_t segments_end = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
    return (struct bytes){image, sections_end > segments_end ? sections_end : segments_end};
}

struct bytes ptx_image_at(const void *image) {
    struct bytes start = {image, strnlen(image, sizeof(uint32_t))};
    struct wrapper wrapper = wrapper_at(image);
    if (wrapper.magic) {
        bool is_known =
            wrapper.version == WHOLE_PROGRAM_WRAPPER || wrapper.version == LINKED_WRAPPER;
        return is_known && wrapper.fatbin ? ptx_image_at(wrapper.fatbin) : (struct bytes){0};
    }
    if (bytes_word(start, 0) == FATBIN_MAGIC) {
        start.size = 16;
        return (struct bytes){image, bytes_number(start, 6, 2) + bytes_number(start, 8, 8)};
    }
    return bytes_start_with(start, ELFMAG) ? cubin_at(image) : (struct bytes){image, strlen(image)};
}

/* In a cubin, a NUL stands for each line's end. */
static char *text_of(struct bytes bytes, bool nul_ends_lines) {
    char *text = bytes.size ? calloc(1, bytes.size + 1) : NULL;
    if (text)
        bytes_copy(bytes, 0, text, bytes.size);
    for (size_t i = 0; text && nul_ends_lines && i < bytes.size; i++)
        if (!text[i])
            text[i] = '\n';
    return text;
}

struct search {
    int architecture;
    struct code_entry best_ptx;
    char *from_cubin;
    struct ptx_source *source;
};

static void read_cubin(struct search *search, const struct code_entry *entry, struct reason *why) {
    struct ptx_source *source = search->source;
    struct bytes image;
    struct elf_file elf;
    void *buffer = NULL;
    if (source->cubin_count < COUNT_OF(source->cubin_checksums) &&
        fatbin_unpack(entry, &image, &buffer, why) && elf_file_open(&elf, image, why)) {
        source->cubin_checksums[source->cubin_count++] = names_checksum(image.data, image.size, 0);
        if (!search->from_cubin)
            search->from_cubin = text_of(
                elf_file_section(&elf, elf_file_find(&elf, ".nv_debug_ptx_txt")).data, true);
    }
    free(buffer);
}

static bool visit(const struct code_entry *entry, void *state, struct reason *why) {
    struct search *search = state;
    const struct code_entry *best = &search->best_ptx;
    bool fits = entry->variant == 'a' ? entry->architecture == search->architecture
                                      : entry->architecture <= search->architecture;
    if (fits && entry->kind == CODE_CUBIN && entry->architecture / 10 == search->architecture / 10)
        read_cubin(search, entry, why);
    if (fits && entry->kind == CODE_PTX &&
        (entry->architecture > best->architecture ||
         (entry->architecture == best->architecture && entry->variant)))
        search->best_ptx = *entry;
    return true;
}

bool ptx_extract(struct bytes image, int architecture, struct ptx_source *source) {
    struct search search = {.architecture = architecture, .source = source};
    struct reason why;
    *source = (struct ptx_source){0};
    if (bytes_word(image, 0) != FATBIN_MAGIC && !bytes_start_with(image, ELFMAG))
        return (source->text = text_of(image, false)) != NULL;

    struct bytes text;
    void *buffer = NULL;
    if (fatbin_walk(image, visit, &search, &why) && search.best_ptx.kind &&
        fatbin_unpack(&search.best_ptx, &text, &buffer, &why))
        source->text = text_of(text, false);
    free(buffer);
    if (source->text)
        free(search.from_cubin);
    else
        source->text = search.from_cubin;
    return source->text != NULL;
}

bool ptx_extract_units(const void *image, int architecture, struct ptx_units *units) {
    struct wrapper wrapper = wrapper_at(image);
    struct ptx_source source;
    *units = (struct ptx_units){0};
    if (!wrapper.units)
        return false;
    for (const void *const *unit = wrapper.units; *unit; unit++)
        if (!ptx_extract(ptx_image_at(*unit), architecture, &source) ||
            !ARRAY_PUSH(units->texts, source.text)) {
            free(source.text);
            ptx_units_free(units);
            return false;
        }
    ptx_extract(ptx_image_at(image), architecture, &source);
    free(source.text);
    memcpy(units->cubin_checksums, source.cubin_checksums, sizeof units->cubin_checksums);
    units->cubin_count = source.cubin_count;
    return units->texts.count > 0;
}

void ptx_units_free(struct ptx_units *units) {
    FOR_EACH (text, units->texts)
        free(*text);
    free(units->texts.items);
    *units = (struct ptx_units){0};
}

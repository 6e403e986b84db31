/* With --life-range-mode narrow, nvdisasm draws a table in a comment beside each section:
 *
 *                                  // +---------------+--
 *                                  // |      GPR      |
 *                                  // |    0000000000 |
 *                                  // |  # 0123456789 |
 *                                  // +---------------+--
 *     IMAD R5, R5, UR4, R0 ;       // |  3 v:   x     |
 *
 * ^ is a write, v a read, x both, and : a register that is only live. */
#include "tools/annotate/listing.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collectors/cubin/file/attributes.h"
#include "collectors/cubin/file/elf_file.h"
#include "schema/records.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/process/toolkit.h"
#include "tools/source/scratch.h"

enum { MAX_COLUMNS = LISTED_REGISTERS + 16 };

/* A cubin with up to this much code is listed whole, which takes a second or two. Of a larger one,
 * only the kernel's sections are. At a call, nvdisasm then counts no register above the highest
 * that those sections use. */
enum { WHOLE_CODE_BYTES = 512 << 10 };

struct wanted_section {
    uint32_t index;
    const char *name;
    bool is_seen;
};

struct parser {
    struct listing *listing;
    ARRAY(struct wanted_section) sections;
    uint32_t section;         /* 0 in one that is not wanted. */
    size_t first_open_label;  /* The labels from here on wait for their instruction. */
    size_t first_register_at; /* In the table's first panel. 0 until its heading has ended. */
    int register_at[MAX_COLUMNS];
};

static void start_section(struct parser *parser, const char *name) {
    size_t length = strcspn(name, ",");
    parser->section = 0;
    parser->first_register_at = 0;
    parser->first_open_label = parser->listing->labels.count;
    memset(parser->register_at, 0, sizeof parser->register_at);
    FOR_EACH (section, parser->sections)
        if (!parser->section && !section->is_seen && strlen(section->name) == length &&
            strncmp(section->name, name, length) == 0) {
            parser->section = section->index;
            section->is_seen = true;
        }
}

/* A register's number is written downwards, a digit in each row. */
static void read_heading(struct parser *parser, const char *panel) {
    for (size_t at = 0; at < MAX_COLUMNS && panel[at] && panel[at] != '|'; at++) {
        if (isdigit((unsigned char)panel[at]) && parser->register_at[at] < LISTED_REGISTERS)
            parser->register_at[at] = parser->register_at[at] * 10 + panel[at] - '0';
        if (panel[at] == '#')
            parser->first_register_at = at + 1;
    }
}

static void read_ranges(const struct parser *parser, const char *panel,
                        struct listed_instruction *instruction) {
    instruction->live_count = (int)strtol(panel, NULL, 10) & 0xffff;
    for (size_t at = 0; at < MAX_COLUMNS && panel[at] && panel[at] != '|'; at++) {
        int number = parser->register_at[at];
        if (at < parser->first_register_at || panel[at] == ' ')
            continue;
        register_set_add(&instruction->live, number);
        if (panel[at] == '^' || panel[at] == 'x')
            register_set_add(&instruction->written, number);
    }
}

/* Without its semicolon, and with single spaces. */
static char *tidy(const char *text) {
    char *copy = memory_need(malloc(strlen(text) + 1));
    size_t length = 0;
    for (; *text && *text != ';'; text++)
        if (!isspace((unsigned char)*text))
            copy[length++] = *text;
        else if (length && copy[length - 1] != ' ')
            copy[length++] = ' ';
    copy[length - (length && copy[length - 1] == ' ')] = '\0';
    return copy;
}

static void read_instruction(struct parser *parser, const char *text, const char *panel) {
    struct listing *listing = parser->listing;
    char *end = NULL;
    uint32_t offset = (uint32_t)strtoul(text + strlen("/*"), &end, 16);
    if (!text_starts_with(end, "*/"))
        return;
    struct listed_instruction instruction = {.address = (uint64_t)parser->section << 32 | offset,
                                             .text = tidy(end + strlen("*/")),
                                             .live_count = UNKNOWN};
    if (panel && parser->first_register_at)
        read_ranges(parser, panel, &instruction);
    memory_check(ARRAY_PUSH(listing->instructions, instruction));
    for (; parser->first_open_label < listing->labels.count; parser->first_open_label++)
        listing->labels.items[parser->first_open_label].address = instruction.address;
}

static void read_line(struct parser *parser, char *line) {
    char *comment = strstr(line, "// |");
    const char *panel = comment ? comment + strlen("// |") : NULL;
    const char *text = line + strspn(line, " \t");
    size_t word_length = strcspn(text, " \t\n");
    bool is_heading = text == comment;
    if (comment)
        *comment = '\0';
    if (text_starts_with(text, ".section") && word_length == strlen(".section"))
        start_section(parser, text + word_length + strspn(text + word_length, " \t"));
    else if (!parser->section)
        return;
    else if (is_heading && !parser->first_register_at)
        read_heading(parser, panel);
    else if (text_starts_with(text, "/*"))
        read_instruction(parser, text, panel);
    else if (text == line && word_length > 1 && text[word_length - 1] == ':')
        memory_check(
            ARRAY_PUSH(parser->listing->labels,
                       (struct listed_label){memory_need(strndup(text, word_length - 1)), 0}));
}

static int compare_addresses(const void *left, const void *right) {
    uint64_t a = ((const struct listed_instruction *)left)->address;
    uint64_t b = ((const struct listed_instruction *)right)->address;
    return (a > b) - (a < b);
}

static int compare_labels(const void *left, const void *right) {
    return strcmp(((const struct listed_label *)left)->name,
                  ((const struct listed_label *)right)->name);
}

static bool read_output(struct parser *parser, const char *path, struct reason *why) {
    struct listing *listing = parser->listing;
    FILE *file = fopen(path, "re");
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        read_line(parser, line);
    free(line);
    if (file)
        fclose(file);
    if (!listing->instructions.count)
        return fail(why, "nvdisasm printed none of the kernel's instructions");
    qsort(listing->instructions.items, listing->instructions.count,
          sizeof *listing->instructions.items, compare_addresses);
    if (listing->labels.count)
        qsort(listing->labels.items, listing->labels.count, sizeof *listing->labels.items,
              compare_labels);
    return true;
}

static uint64_t code_bytes_of(const struct elf_file *elf) {
    uint64_t bytes = 0;
    for (uint32_t i = 1; i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        bytes += text_starts_with(section.name, ".text.") ? section.data.size : 0;
    }
    return bytes;
}

/* nvdisasm chooses sections by their symbols. The caller frees the list, such as "33,40". */
static char *symbols_of(const struct elf_file *elf, const struct parser *parser) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&text, &size));
    for (uint32_t i = 1; i < elf->symbol_count; i++) {
        struct elf_symbol symbol = elf_file_symbol(elf, i);
        if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.entry.st_value)
            continue;
        FOR_EACH (section, parser->sections)
            if (section->index == symbol.section)
                fprintf(out, "%s%u", ftell(out) ? "," : "", i);
    }
    memory_check(fclose(out) == 0);
    return text;
}

/* nvdisasm 13.0 gives no life ranges for a cubin in which any function has 255 registers: "Invalid
 * register count". So its copy says 254. That loses none, as ptxas leaves the top two unused. */
static bool write_copy(const struct elf_file *elf, const char *path, struct reason *why) {
    enum { REFUSED = 255, ACCEPTED = 254, COUNT_AT = 4 };
    uint8_t *copy = memcpy(memory_need(malloc(elf->image.size)), elf->image.data, elf->image.size);
    for (uint32_t i = 1; i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        /* Before sm_90, the count is also the top byte of sh_info. */
        uint64_t top_at = elf->header.e_shoff + (uint64_t)i * elf->header.e_shentsize +
                          offsetof(Elf64_Shdr, sh_info) + 3;
        if (text_starts_with(section.name, ".text.") &&
            bytes_number(elf->image, top_at, 1) == REFUSED)
            copy[top_at] = ACCEPTED;
        struct bytes rest =
            strcmp(section.name, ".nv.info") == 0 ? section.data : (struct bytes){0};
        for (struct attribute attribute; attribute_next(&rest, &attribute);)
            if (attribute.id == ATTRIBUTE_REGISTERS &&
                bytes_word(attribute.data, COUNT_AT) == REFUSED)
                copy[attribute.data.data + COUNT_AT - elf->image.data] = ACCEPTED;
    }
    bool written = files_replace(path, copy, elf->image.size, why);
    free(copy);
    return written;
}

static bool explain_failure(const char *program, const char *output, struct reason *why) {
    size_t size = 0;
    char *text = files_read(output, &size, why);
    const char *message = text ? strstr(text, "nvdisasm fatal") : NULL;
    message = message || !text ? message : strstr(text, "nvdisasm error");
    if (message)
        message += strcspn(message, ":\n");
    message = message ? message + strspn(message, ": ") : "it gave no reason";
    reason_format(why, "%s failed: %.*s", program, (int)strcspn(message, "\n"), message);
    free(text);
    return false;
}

static bool run_nvdisasm(char **command, const char *output, int limit_s,
                         struct reason *ranges_lack, struct reason *why) {
    enum { RANGES_AT = 3 };
    struct child_options options = {
        .limit_ns = limit_s * SECOND, .log = output, .without_library = true};
    struct child_result result;
    if (!child_run(command, options, &result, why))
        return false;
    /* Its analysis of the flow can fail on code that it can still print. */
    if (result.status && !result.timed_out && !child_interruption()) {
        explain_failure(command[0], output, ranges_lack);
        command[RANGES_AT] = "--no-dataflow";
        if (!child_run(command, options, &result, why))
            return false;
    }
    if (result.timed_out)
        return fail(why, "nvdisasm took more than the limit of %d s", limit_s);
    return !result.status || explain_failure(command[0], output, why);
}

bool listing_make(struct listing *listing, struct bytes cubin, const uint32_t *sections,
                  size_t section_count, int limit_s, struct reason *why) {
    struct parser parser = {.listing = listing};
    struct elf_file elf;
    if (!elf_file_open(&elf, cubin, why))
        return false;
    char *program = toolkit_find("nvdisasm");
    if (!program)
        return fail(why, "nvdisasm was not found. It comes with the CUDA toolkit and with Triton; "
                         "put it on PATH, or set CUDA_HOME");
    char *folder = scratch_create(why);
    if (!folder) {
        free(program);
        return false;
    }
    for (size_t i = 0; i < section_count; i++)
        memory_check(ARRAY_PUSH(
            parser.sections,
            (struct wanted_section){sections[i], elf_file_section(&elf, sections[i]).name, false}));
    char *input = memory_need(text_format("%s/cubin", folder));
    char *output = memory_need(text_format("%s/listing", folder));
    char *symbols = symbols_of(&elf, &parser);
    char *choice = code_bytes_of(&elf) > WHOLE_CODE_BYTES ? "--cuda-function-index" : NULL;
    char *command[] = {program, input, "--print-code", "--life-range-mode=narrow", choice,
                       symbols, NULL};
    bool made = write_copy(&elf, input, why) &&
                run_nvdisasm(command, output, limit_s, &listing->ranges_lack, why) &&
                read_output(&parser, output, why);
    free(symbols);
    free(output);
    free(input);
    free(program);
    free(parser.sections.items);
    scratch_remove(folder);
    return made;
}

void listing_clear(struct listing *listing) {
    FOR_EACH (instruction, listing->instructions)
        free(instruction->text);
    FOR_EACH (label, listing->labels)
        free(label->name);
    free(listing->instructions.items);
    free(listing->labels.items);
    *listing = (struct listing){0};
}

int listing_find(const struct listing *listing, uint64_t address) {
    struct listed_instruction key = {.address = address};
    const struct listed_instruction *found =
        listing->instructions.count
            ? bsearch(&key, listing->instructions.items, listing->instructions.count, sizeof key,
                      compare_addresses)
            : NULL;
    return found ? (int)(found - listing->instructions.items) : UNKNOWN;
}

int listing_find_label(const struct listing *listing, const char *name, size_t length) {
    struct listed_label key = {.name = memory_need(strndup(name, length))};
    const struct listed_label *found =
        listing->labels.count ? bsearch(&key, listing->labels.items, listing->labels.count,
                                        sizeof key, compare_labels)
                              : NULL;
    free(key.name);
    return found ? listing_find(listing, found->address) : UNKNOWN;
}

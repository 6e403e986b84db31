#include "tools/print/export.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/quantity.h"

static bool is_exported(const struct table *table, size_t column) {
    return table->exports_all || table->names.items[column][0] != '_';
}

static void put_number(FILE *out, const struct cell *cell) {
    if (cell->type == SQLITE_INTEGER)
        fprintf(out, "%" PRId64, cell->integer);
    else
        fputs(quantity_exact(cell->real).text, out);
}

static void put_csv_text(FILE *out, const char *text) {
    bool is_formula = *text && strchr("=+-@\t\r", *text);
    bool quoted = is_formula || !*text || text[strcspn(text, "\",\r\n")];
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    /* Line breaks and tabs are data. Other control characters would reach a terminal. */
    while (*text) {
        if (*text >= ' ' && *text <= '~' && *text != '"') {
            putc_unlocked(*text++, out);
            continue;
        }
        size_t length = text_character_bytes(text);
        char character[8] = "";
        char printable[32];
        memcpy(character, text, length ? length : 1);
        text += length ? length : 1;
        text_printable(printable, sizeof printable, character);
        fputs(*character == '"'              ? "\"\""
              : strchr("\t\r\n", *character) ? character
                                             : printable,
              out);
    }
    fputs(quoted ? "\"" : "", out);
}

void export_csv(FILE *out, const struct table *table) {
    size_t columns = table->names.count;
    for (size_t line = 0; line <= table->rows; line++) {
        const char *separator = "";
        for (size_t i = 0; i < columns; i++) {
            const struct cell *cell = line ? &table->cells.items[(line - 1) * columns + i] : NULL;
            if (!is_exported(table, i))
                continue;
            fputs(separator, out);
            separator = ",";
            if (!cell || cell->text)
                put_csv_text(out, cell ? cell->text : table->names.items[i]);
            else if (cell->type != SQLITE_NULL)
                put_number(out, cell);
        }
        fputc('\n', out);
    }
}

static void put_json_text(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        size_t length = text_character_bytes(text);
        unsigned char first = (unsigned char)text[0];
        if (length == 0)
            fputs("\\ufffd", out);
        else if (first == '"' || first == '\\')
            fprintf(out, "\\%c", first);
        else if (first < 0x20 || first == 0x7f || first == '<')
            fprintf(out, "\\u%04x", first);
        else if (first == 0xc2 && (unsigned char)text[1] < 0xa0)
            fprintf(out, "\\u%04x", (unsigned char)text[1]);
        else
            fwrite_unlocked(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

void export_json(FILE *out, const struct table *table) {
    size_t columns = table->names.count;
    fputc('[', out);
    for (size_t row = 0; row < table->rows; row++) {
        const char *separator = "";
        fputs(row ? ",\n{" : "\n{", out);
        for (size_t i = 0; i < columns; i++) {
            const struct cell *cell = &table->cells.items[row * columns + i];
            if (!is_exported(table, i))
                continue;
            fputs(separator, out);
            separator = ", ";
            put_json_text(out, table->names.items[i]);
            fputs(": ", out);
            if (cell->text)
                put_json_text(out, cell->text);
            else if (cell->type == SQLITE_NULL || !isfinite(cell->real))
                fputs("null", out);
            else
                put_number(out, cell);
        }
        fputc('}', out);
    }
    fputs(table->rows ? "\n]\n" : "]\n", out);
}

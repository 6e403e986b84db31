/* A label is the function's own name (its stem), followed by marks in angle brackets: the rarest
 * word of its template arguments, and then the first word in which it differs from each name
 * that would have the same label. */
#include "tools/print/labels.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/differences.h"

enum { SHORTEST_TELLING_WORD = 4, SHORTEST_PART = 8 };

struct word {
    const char *at;
    int length;
};

struct entry {
    struct label *label;
    struct word stem, arguments; /* The arguments include their angle brackets. */
    const char *cursor;          /* How far its name agrees with those like it. */
    char *marks;
    char *whole; /* The label before it is cut to the width. */
};

struct frequency {
    int names;
    const struct entry *last;
    UT_hash_handle hh;
};

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '#' ||
           character & 0x80;
}

static struct word next_word(const char *at) {
    while (*at && !is_word_character(*at))
        at++;
    struct word word = {at, 0};
    while (is_word_character(at[word.length]))
        word.length++;
    return word;
}

/* The same with its sign, and with what makes it a pointer or a reference. */
static struct word next_term(const char *from) {
    struct word word = next_word(from);
    if (word.length && word.at > from && word.at[-1] == '-')
        word = (struct word){word.at - 1, word.length + 1};
    word.length += (int)strspn(word.at + word.length, "*&");
    return word;
}

static int compare_words(struct word a, struct word b) {
    int order = strncmp(a.at, b.at, (size_t)(a.length < b.length ? a.length : b.length));
    return order ? order : a.length - b.length;
}

static const char *skip_brackets(const char *at) {
    int depth = 0;
    do
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
    while (*++at && depth > 0);
    return at;
}

/* The stem is the last name outside all brackets, before the parameters. */
static void find_stem(struct entry *entry) {
    const char *name = entry->label->name;
    entry->stem = (struct word){name, (int)strlen(name)};
    if (!strchr(name, '(') || !strchr(name, ')'))
        return;
    for (const char *at = name; *at;) {
        const char *end = is_word_character(*at) ? at + next_word(at).length
                          : strchr("<({[", *at)  ? skip_brackets(at)
                                                 : at + 1;
        if (*at == '(' && !strstr(end, "::"))
            break;
        if (is_word_character(*at))
            *entry = (struct entry){.label = entry->label, .stem = next_word(at)};
        else if (*at == '<' && end[-1] == '>')
            entry->arguments = (struct word){at, (int)(end - at)};
        at = end;
    }
}

/* A plain name keeps its class or namespace where there is room, as in Glass::shade. */
static void widen_stem(struct entry *entry, size_t width) {
    const char *start = entry->label->name;
    const char *at = start;
    while (at < entry->stem.at && (is_word_character(*at) || *at == ':'))
        at++;
    size_t length = (size_t)(entry->stem.at - start) + (size_t)entry->stem.length;
    if (at == entry->stem.at && !entry->arguments.length && length <= width)
        entry->stem = (struct word){start, (int)length};
}

/* Whether a word of the template arguments is specific enough to stand for them. */
static bool may_tell(struct word word) {
    static const char dull[] =
        " anonymous array bool char const double false float half lambda long namespace operator "
        "short signed true tuple unsigned void BFloat16 Half Scalar TensorIterator "
        "TensorIteratorBase OffsetCalculator TrivialOffsetCalculator gpu_kernel_impl "
        "gpu_kernel_impl_nocast ";
    char padded[40];
    snprintf(padded, sizeof padded, " %.*s ", word.length, word.at);
    return word.length >= SHORTEST_TELLING_WORD && !isdigit((unsigned char)*word.at) &&
           !text_starts_with(word.at + word.length, "::") && !strstr(dull, padded);
}

#define FOR_WORDS(word, span)                                          \
    for (struct word word = next_word((span).length ? (span).at : ""); \
         (word).length && (word).at < (span).at + (span).length;       \
         (word) = next_word((word).at + (word).length))

static struct frequency *frequency_of(struct frequency **table, struct word word) {
    struct frequency *found = NULL;
    HASH_FIND(hh, *table, word.at, (size_t)word.length, found);
    if (!found) {
        found = memory_need(calloc(1, sizeof *found));
        HASH_ADD_KEYPTR(hh, *table, word.at, (size_t)word.length, found);
        memory_check(HASH_ADDED(found));
    }
    return found;
}

static void add_mark(struct entry *entry, struct word word) {
    char *marks = memory_need(
        text_format("%s%s%.*s", entry->marks, *entry->marks ? "," : "", word.length, word.at));
    free(entry->marks);
    entry->marks = marks;
}

/* Short arguments stay as they are. Of long ones, the word that the fewest names have is kept. */
static void mark_arguments(struct entry *entries, size_t count, size_t width) {
    struct frequency *table = NULL;
    for (struct entry *entry = entries; entry < entries + count; entry++)
        FOR_WORDS (word, entry->arguments) {
            struct frequency *frequency = frequency_of(&table, word);
            frequency->names += frequency->last != entry;
            frequency->last = entry;
        }
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        struct word best = {entry->arguments.at, 0};
        int fewest = INT32_MAX;
        FOR_WORDS (word, entry->arguments)
            if (frequency_of(&table, word)->names < fewest && may_tell(word))
                fewest = frequency_of(&table, best = word)->names;
        if (entry->arguments.length > 2 &&
            (size_t)entry->stem.length + (size_t)entry->arguments.length <= width)
            best = (struct word){entry->arguments.at + 1, entry->arguments.length - 2};
        if (best.length)
            add_mark(entry, best);
    }
    HASH_RELEASE(table, free);
}

static int compare_marked(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    int order = compare_words(a->stem, b->stem);
    return order ? order : strcmp(a->marks, b->marks);
}

static int compare_next_terms(const void *left, const void *right) {
    return compare_words(next_term(((const struct entry *)left)->cursor),
                         next_term(((const struct entry *)right)->cursor));
}

static size_t run_length(const struct entry *entries, size_t count,
                         int (*compare)(const void *, const void *)) {
    size_t length = 1;
    while (length < count && compare(entries, &entries[length]) == 0)
        length++;
    return length;
}

static void finish_group(struct entry *entries, size_t count) {
    bool hints_differ = false;
    for (size_t i = 1; i < count; i++)
        hints_differ |= strcmp(entries[i].label->hint, entries->label->hint) != 0;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        bool marked = *entry->marks;
        entry->whole = memory_need(text_format("%.*s%s%s%s%s%s", entry->stem.length, entry->stem.at,
                                               marked ? "<" : "", entry->marks, marked ? ">" : "",
                                               hints_differ && *entry->label->hint ? " " : "",
                                               hints_differ ? entry->label->hint : ""));
    }
}

/* Adds marks to entries whose labels are equal so far, until their labels differ. */
static void tell_apart(struct entry *entries, size_t count, int depth) {
    enum { MAX_MARKS = 16 };
    while (run_length(entries, count, compare_next_terms) == count || depth == MAX_MARKS) {
        if (count == 1 || depth == MAX_MARKS || !next_term(entries->cursor).length) {
            finish_group(entries, count);
            return;
        }
        for (size_t i = 0; i < count; i++)
            entries[i].cursor =
                next_term(entries[i].cursor).at + next_term(entries[i].cursor).length;
    }
    qsort(entries, count, sizeof *entries, compare_next_terms);
    for (size_t i = 0, run = 0; i < count; i += run) {
        run = run_length(entries + i, count - i, compare_next_terms);
        for (size_t j = i; j < i + run; j++) {
            struct word word = next_term(entries[j].cursor);
            if (word.length && compare_words(word, entries[j].stem) != 0)
                add_mark(&entries[j], word);
        }
        tell_apart(entries + i, run, depth + 1);
    }
}

static int character_start(const char *text, int offset) {
    while (offset > 0 && (text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

/* Keeps the start, and as much as fits from `from` on. */
static char *cut(const char *whole, int head, int from, int width) {
    int length = (int)strlen(whole);
    int room = width - head - 2;
    from = from + room > length ? length - room : from;
    while ((whole[from] & 0xc0) == 0x80)
        from++;
    bool reaches_end = from + room >= length;
    int kept = reaches_end ? length - from : character_start(whole + from, room - 2);
    return memory_need(text_format("%.*s..%.*s%s", character_start(whole, head), whole, kept,
                                   whole + from, reaches_end ? "" : ".."));
}

/* Cuts the label to `width`: from the stem before the marks, and without marks from the middle. */
static void fit(struct entry *entry, int width) {
    int length = (int)strlen(entry->whole);
    int rest = length - entry->stem.length;
    int head = rest ? width - 2 - rest : width * 2 / 3;
    bool keeps_end =
        head >= SHORTEST_PART || strchr(entry->marks, ',') || entry->whole[length - 1] != '>';
    head = head < SHORTEST_PART ? SHORTEST_PART : head;
    entry->label->text =
        length <= width
            ? memory_need(strdup(entry->whole))
            : cut(entry->whole, head,
                  keeps_end || entry->stem.length < head ? length : entry->stem.length, width);
}

void labels_make(struct label *labels, size_t count, size_t width) {
    struct entry *entries = memory_need(calloc(count + 1, sizeof *entries));
    for (size_t i = 0; i < count; i++) {
        entries[i].label = &labels[i];
        find_stem(&entries[i]);
        widen_stem(&entries[i], width);
        entries[i].cursor = labels[i].name;
        entries[i].marks = memory_need(strdup(""));
    }
    mark_arguments(entries, count, width);
    qsort(entries, count, sizeof *entries, compare_marked);
    for (size_t i = 0, run = 0; i < count; i += run) {
        run = run_length(entries + i, count - i, compare_marked);
        tell_apart(entries + i, run, 0);
    }
    struct shortened *shortened = memory_need(calloc(count + 1, sizeof *shortened));
    for (size_t i = 0; i < count; i++) {
        fit(&entries[i], (int)width);
        shortened[i] = (struct shortened){entries[i].whole, &entries[i].label->text};
    }
    differences_keep(shortened, count, width);
    free(shortened);
    for (size_t i = 0; i < count; i++) {
        free(entries[i].marks);
        free(entries[i].whole);
    }
    free(entries);
}

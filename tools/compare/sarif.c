#include "tools/compare/sarif.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/compare/findings.h"
#include "tools/compare/matching.h"
#include "tools/compare/repository.h"

static const struct rule not_checked = {.name = "not_checked",
                                        .title = "A rule could not be applied"};

static void put_uri_path(const char *path) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/";
    for (; *path; path++)
        printf(strchr(plain, *path) ? "%c" : "%%%02X", (unsigned char)*path);
}

static void put_rule(const struct rule *rule, const char *level) {
    printf("{\"id\": \"%s\", \"shortDescription\": {\"text\": \"%s\"}, "
           "\"defaultConfiguration\": {\"level\": \"%s\"}}",
           rule->name, rule->title, level);
}

/* SARIF reads "{0}" as a placeholder and "[a](b)" as a link, and C++ names can hold both. */
static void put_message(struct row finding) {
    char *sentence = findings_sentence(finding);
    char *literal = memory_need(calloc(2 * strlen(sentence) + 1, 1));
    char *out = literal;
    for (const char *at = sentence; *at; at++) {
        *out++ = *at;
        if (*at == '{' || *at == '}')
            *out++ = *at;
        else if (text_starts_with(at, "]("))
            *out++ = ' ';
    }
    text_put_json(stdout, literal);
    free(literal);
    free(sentence);
}

struct location {
    const char *path; /* Empty if there is none. */
    const char *line; /* "name:14", or empty. */
};

static void put_file(struct location location, const char *relative) {
    const char *colon = strrchr(location.line, ':');
    long line = 0;
    printf("{\"artifactLocation\": {\"uri\": \"%s",
           !relative && *location.path == '/' ? "file://" : "");
    put_uri_path(relative ? relative : location.path);
    fputs(relative ? "\", \"uriBaseId\": \"SRCROOT\"}" : "\"}", stdout);
    if (colon && text_to_long(colon + 1, 1, INT32_MAX, &line))
        printf(", \"region\": {\"startLine\": %ld}", line);
    putchar('}');
}

/* A pull request can show only the repository's own files, so a site in a library's header gives
 * way to its kernel's line. GitHub refuses a result without a file, so the recording comes last. */
static void put_location(struct row finding, const char *root, const char *recording) {
    const struct location choices[] = {
        {row_text(finding, "path"), row_text(finding, "line")},
        {row_text(finding, "_kernel_path"), row_text(finding, "_kernel_line")},
        {recording, ""}};
    size_t first = *choices[0].path ? 0 : *choices[1].path ? 1 : 2;
    size_t chosen = first;
    char *relative = repository_path(root, choices[first].path);
    if (!relative && first == 0 && (relative = repository_path(root, choices[1].path)))
        chosen = 1;
    put_file(choices[chosen], relative);
    free(relative);
}

/* It stays the same from build to build, which a kernel's id does not. */
static uint64_t fingerprint_of(struct row finding) {
    const char *rule = row_text(finding, "rule");
    char *name = matching_plain_name(row_text(finding, "kernel"));
    uint64_t checksum = names_checksum(name, strlen(name), names_checksum(rule, strlen(rule), 0));
    free(name);
    return checksum;
}

static void put_properties(struct row finding) {
    static const char *const names[] = {"kernel_id", "value", "bound", "cause"};
    printf("{\"rule\": \"%s\"", row_text(finding, "rule"));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct cell *cell = row_cell(finding, names[i]);
        if (cell->type == SQLITE_NULL || !isfinite(cell->real))
            continue;
        printf(", \"%s\": ", names[i]);
        if (cell->text)
            text_put_json(stdout, cell->text);
        else
            fputs(quantity_exact(cell->real).text, stdout);
    }
    putchar('}');
}

static void put_result(struct row finding, const char *root, const char *recording) {
    bool is_regression = row_is(finding, "status", "regression");
    printf("{\"ruleId\": \"%s\", \"level\": \"%s\", \"message\": {\"text\": ",
           is_regression ? row_text(finding, "rule") : not_checked.name,
           is_regression ? "error" : "warning");
    put_message(finding);
    fputs("}, \"locations\": [{\"physicalLocation\": ", stdout);
    put_location(finding, root, recording);
    if (row_has(finding, "kernel")) {
        fputs(", \"logicalLocations\": [{\"kind\": \"function\", \"fullyQualifiedName\": ", stdout);
        text_put_json(stdout, row_text(finding, "kernel"));
        fputs("}]", stdout);
    }
    printf("}], \"partialFingerprints\": {\"kernelAndRule/v1\": \"%016" PRIx64 "\"}, "
           "\"properties\": ",
           fingerprint_of(finding));
    put_properties(finding);
    putchar('}');
}

void sarif_print(const struct table *findings, const char *root, const char *recording,
                 int exit_status) {
    puts("{\"$schema\": \"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
         "sarif-schema-2.1.0.json\",\n\"version\": \"2.1.0\", \"runs\": [{\n"
         "\"tool\": {\"driver\": {\"name\": \"spillscope\", \"version\": \"" SPILLSCOPE_VERSION
         "\", \"rules\": [");
    for (const struct rule *rule = findings_rules; rule->name; rule++) {
        put_rule(rule, "error");
        puts(",");
    }
    put_rule(&not_checked, "warning");
    fputs("]}},\n\"originalUriBaseIds\": {\"SRCROOT\": {\"uri\": \"file://", stdout);
    put_uri_path(root);
    printf("%s\"}},\n\"invocations\": [{\"executionSuccessful\": true, \"exitCode\": %d}],\n"
           "\"results\": [",
           strcmp(root, "/") == 0 ? "" : "/", exit_status);
    FOR_ROWS (finding, findings) {
        fputs(finding.index ? ",\n" : "\n", stdout);
        put_result(finding, root, recording);
    }
    puts("]}]}");
}

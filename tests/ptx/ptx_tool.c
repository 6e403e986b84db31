/* Lets the tests in this folder call tools/ptx. A refusal prints its reason, with status 1.
 *
 *     ptx_tool inline FILE KERNEL
 *     ptx_tool shared FILE KERNEL THREADS BYTES
 *     ptx_tool limit FILE KERNEL REGISTERS
 *     ptx_tool survey FILE KERNEL
 *     ptx_tool join FILE...
 *     ptx_tool compile ARCHITECTURE JOB...    each OUTPUT,KERNEL,LIMIT,FILE...; "-" for no kernel
 *     ptx_tool extract FILE                   of a fatbin or a cubin
 *     ptx_tool checksum FILE
 *     ptx_tool can_spill ARCHITECTURE
 *     ptx_tool units LIBRARY                  of a shared library that has no_runtime.cpp in it
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "collectors/cubin/ptx.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/ptx/compile.h"
#include "tools/ptx/ptx_array_shared.h"
#include "tools/ptx/ptx_edit.h"
#include "tools/ptx/ptx_inline.h"
#include "tools/ptx/ptx_join.h"
#include "tools/ptx/ptx_survey.h"

enum { MOST_FILES = 256 };

static struct reason why;
static char *texts[MOST_FILES];
static size_t text_count;

static char **read_text(const char *path) {
    size_t size = 0;
    if (text_count == MOST_FILES || !(texts[text_count] = files_read(path, &size, &why)))
        abort();
    return &texts[text_count++];
}

static int number(const char *word) {
    return (int)strtol(word, NULL, 10);
}

static bool edit(const char *verb, char **words) {
    char **text = read_text(words[0]);
    bool is_edited = true;
    if (!strcmp(verb, "inline"))
        is_edited = ptx_inline(text, words[1], &why);
    else if (!strcmp(verb, "shared"))
        is_edited = ptx_array_shared(text, words[1], number(words[2]), number(words[3]), &why);
    else
        ptx_edit(text, words[1], PTX_SET_LIMIT, number(words[2]));
    return is_edited && fputs(*text, stdout) != EOF;
}

static bool survey(char **words) {
    struct ptx_survey found = ptx_survey(*read_text(words[0]), words[1]);
    printf("{\"obstacle\": \"%s\", \"calls\": %d, \"frame\": %d, \"variables\": [",
           found.obstacle ? ptx_obstacle_sentence(found.obstacle) : "", found.has_direct_calls,
           found.has_frame);
    FOR_EACH (variable, found.variables)
        printf("%s[\"%s\", %" PRIu64 ", \"%s%s%s\"]", variable == found.variables.items ? "" : ", ",
               variable->name, variable->size_bytes, variable->is_constant ? "const" : "global",
               variable->is_used ? " used" : "", variable->is_literal ? " literal" : "");
    puts("]}");
    ptx_survey_free(&found);
    return true;
}

static bool join(char **paths) {
    for (; *paths; paths++)
        read_text(*paths);
    char *text = ptx_join((const char *const *)texts, text_count, &why);
    bool is_joined = text && fputs(text, stdout) != EOF;
    free(text);
    return is_joined;
}

/* Prints a line for each job: "compiled", or why not. */
static bool compile(char **words) {
    ARRAY(struct compile_job) jobs = {0};
    for (char **word = words + 1; *word; word++) {
        struct compile_job job = {.texts = (const char *const *)&texts[text_count],
                                  .architecture = number(words[0])};
        job.path = strsep(word, ",");
        job.symbol = strsep(word, ",");
        job.symbol = strcmp(job.symbol, "-") != 0 ? job.symbol : NULL;
        job.register_limit = number(strsep(word, ","));
        for (; *word; job.text_count++)
            read_text(strsep(word, ","));
        memory_check(ARRAY_PUSH(jobs, job));
    }
    child_defer_signals();
    compile_all(jobs.items, jobs.count);
    FOR_EACH (job, jobs) {
        puts(job->cubin ? "compiled" : job->why.text);
        cubin_free(job->cubin);
    }
    free(jobs.items);
    return true;
}

/* Writes unit0.ptx and so on, and the image as linked.fatbin. Prints its cubins' checksums. */
static bool units(const char *library) {
    struct ptx_units found;
    void *handle = dlopen(library, RTLD_LAZY);
    const void *const *registered = handle ? dlsym(handle, "registered_image") : NULL;
    if (!registered)
        return fail(&why, "%s", dlerror());
    struct bytes image = ptx_image_at(*registered);
    if (!files_replace("linked.fatbin", image.data, image.size, &why))
        return false;
    if (!ptx_extract_units(*registered, 90, &found))
        return fail(&why, "no units");
    for (size_t i = 0; i < found.cubin_count; i++)
        printf("%" PRIx64 "\n", found.cubin_checksums[i]);
    bool is_written = true;
    for (size_t i = 0; i < found.texts.count; i++) {
        char path[32];
        snprintf(path, sizeof path, "unit%zu.ptx", i);
        is_written &= files_replace(path, found.texts.items[i], strlen(found.texts.items[i]), &why);
    }
    ptx_units_free(&found);
    return is_written;
}

static bool extract(const char *path) {
    struct ptx_source source = {0};
    size_t size = 0;
    char *bytes = files_read(path, &size, &why);
    bool is_printed = bytes && ptx_extract((struct bytes){(uint8_t *)bytes, size}, 90, &source) &&
                      fputs(source.text, stdout) != EOF;
    free(source.text);
    free(bytes);
    return is_printed;
}

static bool checksum(const char *path) {
    size_t size = 0;
    char *bytes = files_read(path, &size, &why);
    bool is_printed = bytes && printf("%" PRIx64 "\n", names_checksum(bytes, size, 0)) > 0;
    free(bytes);
    return is_printed;
}

int main(int count, char **words) {
    if (count < 3)
        return 2;
    const char *verb = words[1];
    bool is_done = !strcmp(verb, "survey")      ? survey(words + 2)
                   : !strcmp(verb, "join")      ? join(words + 2)
                   : !strcmp(verb, "compile")   ? compile(words + 2)
                   : !strcmp(verb, "checksum")  ? checksum(words[2])
                   : !strcmp(verb, "extract")   ? extract(words[2])
                   : !strcmp(verb, "units")     ? units(words[2])
                   : !strcmp(verb, "can_spill") ? compile_can_spill_to_shared(number(words[2]), ".")
                                                : edit(verb, words + 2);
    if (!is_done)
        fputs(why.text, stdout);
    for (size_t i = 0; i < text_count; i++)
        free(texts[i]);
    return !is_done;
}

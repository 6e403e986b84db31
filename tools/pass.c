#include "tools/pass.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/rival.h"
#include "base/settings.h"
#include "base/text.h"
#include "tools/folder.h"
#include "tools/memory.h"

static const char library_name[] = "/libspillscope.so";

bool pass_inject_library(struct reason *why) {
    if (!rival_is_absent(why))
        return false;
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return fail(why, "cannot find spillscope's own folder: %s", strerror(errno));
    char *guess = memory_need(
        text_format("%.*s/../lib%s", (int)(strrchr(self, '/') - self), self, library_name));
    char *library = realpath(guess, NULL);
    if (library)
        memory_check(setenv("CUDA_INJECTION64_PATH", library, 1) == 0 &&
                     setenv("NVTX_INJECTION64_PATH", library, 0) == 0);
    else
        reason_format(why, "cannot record without the library %s: %s", guess, strerror(errno));
    free(self);
    free(guess);
    free(library);
    return library != NULL;
}

/* An option wins over the variable. Either is checked here, where a mistake costs no run. */
static bool export_setting(const struct invocation *invocation, struct settings *settings,
                           enum setting_id id, struct reason *why) {
    const struct setting *setting = &setting_table[id];
    const char *option = verb_flag(invocation, setting->option);
    if (option && !*option)
        return fail(why, "--%s needs a value", setting->option);
    if (!settings_set(settings, id, option ? option : getenv(setting->variable), why))
        return fail(why, "%s%s: %s", option ? "--" : "",
                    option ? setting->option : setting->variable, why->text);
    if (!setting->help)
        pass_set(id, NULL);
    else if (option)
        pass_set(id, option);
    return true;
}

bool pass_prepare(const struct invocation *invocation, struct output *output, struct reason *why) {
    struct settings settings = {0};
    *output = (struct output){0};
    for (int id = 0; id < SETTING_COUNT; id++)
        if (!export_setting(invocation, &settings, id, why))
            return false;
    char *path = files_expand(settings.text[SETTING_OUTPUT], why);
    bool prepared = path && output_claim(output, invocation, path, why) && pass_inject_library(why);
    free(path);
    return prepared;
}

static void direct_parts_to(const char *folder) {
    char *pattern = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&pattern, &size));
    for (; *folder; folder++)
        fprintf(out, *folder == '%' ? "%%%c" : "%c", *folder);
    fputs("/%r-%p-%h.db", out);
    memory_check(fclose(out) == 0);
    pass_set(SETTING_OUTPUT, pattern);
    free(pattern);
}

bool pass_run(struct pass *pass, char *const *command, struct child_options options,
              const char *beside, struct reason *why) {
    *pass = (struct pass){.folder = folder_create(beside, why)};
    if (!pass->folder)
        return false;
    direct_parts_to(pass->folder);
    child_hold_signals();
    if (child_run(command, options, &pass->child, why))
        return true;
    pass_end(pass, true);
    return false;
}

struct merging {
    struct pass *pass;
    sqlite3 *database;
    enum merge_mode mode;
    struct reason *why;
};

static bool merge_part(const char *path, void *state) {
    struct merging *merging = state;
    merging->pass->parts++;
    return merge_file(merging->database, path, merging->mode, merging->why);
}

bool pass_merge(struct pass *pass, sqlite3 *database, enum merge_mode mode, struct reason *why) {
    return folder_visit(pass->folder, merge_part, &(struct merging){pass, database, mode, why});
}

void pass_end(struct pass *pass, bool saved) {
    if (saved)
        folder_empty(pass->folder);
    if (rmdir(pass->folder) != 0 && errno != ENOENT)
        log_line("each process's recording is kept in %s; 'spillscope merge' joins them",
                 pass->folder);
    free(pass->folder);
    child_release_signals();
}

void pass_set(enum setting_id id, const char *text) {
    const char *variable = setting_table[id].variable;
    memory_check((text ? setenv(variable, text, 1) : unsetenv(variable)) == 0);
}

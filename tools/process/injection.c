#include "tools/process/injection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/other_profiler.h"
#include "base/text.h"
#include "tools/common/memory.h"

static const char library_name[] = "/libspillscope.so";

bool injection_add_library(struct reason *why) {
    if (!other_profiler_is_absent(why))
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
        injection_set(id, NULL);
    else if (option)
        injection_set(id, option);
    return true;
}

bool injection_prepare(const struct invocation *invocation, struct output *output,
                       struct reason *why) {
    struct settings settings = {0};
    *output = (struct output){0};
    for (int id = 0; id < SETTING_COUNT; id++)
        if (!export_setting(invocation, &settings, id, why))
            return false;
    char *path = files_expand(settings.text[SETTING_OUTPUT], why);
    bool prepared =
        path && output_claim(output, invocation, path, why) && injection_add_library(why);
    free(path);
    return prepared;
}

void injection_set(enum setting_id id, const char *text) {
    const char *variable = setting_table[id].variable;
    memory_check((text ? setenv(variable, text, 1) : unsetenv(variable)) == 0);
}

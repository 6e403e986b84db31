/* Prints where the tool would find each of the toolkit's programs, if it lay where this does. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/process/toolkit.h"

int main(int count, char **names) {
    for (int i = 1; i < count; i++) {
        char *path = toolkit_find(names[i]);
        puts(path ? path : "none");
        free(path);
    }
    return 0;
}

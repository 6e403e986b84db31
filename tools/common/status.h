/* The command's exit statuses, which scripts rely on. */
#pragma once

enum status {
    STATUS_FINE,
    STATUS_FAILED,       /* `check` found a regression, or `doctor` a fault. */
    STATUS_BAD_INPUT,    /* The verb could not do its work, and has said why. */
    STATUS_LACKS_FIGURE, /* `check` could not decide. */
};

"""Copies small examples of each kind of input into the folder that is its argument."""

import shutil
import sys

from harness import compiled, cubin

seeds = [
    *(cubin("tricky.cu", arch=arch) for arch in ("sm_75", "sm_86", "sm_90", "sm_120")),
    cubin("twin.cu"),
    cubin("rdc_helper.cu", "-rdc=true"),
    cubin("tricky.cu", "-rdc=true"),
    compiled("twin.cu", "-lib"),
    *(
        compiled("twin.cu", "-fatbin", f"--compress-mode={mode}")
        for mode in ("none", "speed", "size")
    ),
]
for number, seed in enumerate(seeds):
    shutil.copyfile(seed, f"{sys.argv[1]}/seed{number}")

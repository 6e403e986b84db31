"""Writes small examples of each kind of input: seeds.py FOLDER [code|ptx]."""

import re
import sys
from pathlib import Path

from harness import compiled, cubin


def code_seeds():
    paths = [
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
    return [path.read_bytes() for path in paths]


def ptx(source, *flags):
    return compiled(source, "-ptx", "-lineinfo", *flags).read_bytes()


def ptx_seeds():
    """Each kernel with only the functions that it names, and one program of two units."""
    for text in ptx("variants.cu"), ptx("obstacles.cu", "-rdc=true"):
        text = re.sub(rb"//.*|\.loc\s.*|\t", b"", text)
        pattern = rb"^(?:\.\w+ )?\.(entry|func)\s+(?:\([^)]*\) )?(\w+)\([^;{]*\{.*?^\}\n\s*?\n"
        bodies = list(re.finditer(pattern, text, re.M | re.S))
        for kernel in (body for body in bodies if body[1] == b"entry"):
            kept = kernel[0]
            for body in reversed(bodies):
                if body[1] == b"func" and body[2] in kept:
                    kept = body[0] + kept
            yield text[: bodies[0].start()] + kept
    yield ptx("rdc_main.cu", "-rdc=true") + b"\f" + ptx("rdc_helper.cu", "-rdc=true")


kind = sys.argv[2] if len(sys.argv) > 2 else "code"
for number, seed in enumerate({"code": code_seeds, "ptx": ptx_seeds}[kind]()):
    Path(sys.argv[1], f"seed{number}").write_bytes(seed)

"""Runs train.py for as many steps as each line of standard input says.

The slow imports come first, so that many of these can get ready at once.
"""

import sys
from pathlib import Path

import torch._dynamo  # noqa: F401 (the optimizer would import it)

script = Path(__file__).resolve().parent.parent / "workloads/train.py"
train = {}
print("paced: ready", flush=True)
for line in sys.stdin:
    if train:
        train["run"](1)  # Other processes have had the caches.
        print(f"{train['run'](int(line))[0] / int(line) * 1e3:.3f} ms/step", flush=True)
    else:
        sys.argv = [script, line]
        exec(compile(script.read_text(), script, "exec"), train)
        sys.stdout.flush()

"""Usage: layers.py FILE...

Fails if a file under src/ includes a header from a folder that is not below its own.
"""

import re
import sys
from pathlib import Path

# From the bottom up. Folders on one line may not include each other.
LAYERS = """
bpf sys
hist elf input collect/specialise
event code symbols render collect
user plan recording saved serve overview
top catalog explain collect/step serve/http
flight collect/perf collect/bpf collect/replay
collect/choose
cli
cli/main
"""
LEVELS = {folder: level for level, line in enumerate(LAYERS.splitlines()) for folder in line.split()}


def module_of(path: str) -> str | None:
    folders = [folder for folder in LEVELS if path.startswith(folder + "/")]
    return max(folders, key=len) if folders else None


def findings(file: str) -> list[str]:
    own = module_of(file.removeprefix("src/"))
    if own is None:
        return [f"{file}: its folder is not among the layers in {__file__}"]
    headers = re.findall(r'^#include "(.*)"', Path(file).read_text(encoding="utf-8"), re.M)
    return [f"{file}: {header} is not below {own}" for header in headers
            if (other := module_of(header)) not in (None, own) and LEVELS[str(other)] >= LEVELS[own]]


if __name__ == "__main__":
    lines = [line for file in sys.argv[1:] if file.startswith("src/") for line in findings(file)]
    sys.exit("\n".join(lines) or 0)

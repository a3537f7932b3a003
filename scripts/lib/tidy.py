"""Usage: tidy.py BUILD FILE...

Runs clang-tidy on the files, one bundle per folder and target: most of its time goes to the
standard headers, which a bundle includes only once.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Findings outside the main file are shown only where this matches, so it must cover the sources.
OWN_FILES = "^" + re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", str(ROOT)) + "/(bpf|scripts|src|tests)/"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    target: str
    suffix: str
    flags: tuple[str, ...]


def bundles_of_sources(build: Path) -> dict[Path, Bundle]:
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        _compiler, *flags, _o, output, _c, _source = shlex.split(entry["command"])
        found[source] = Bundle(source.parent, output.split(".dir/")[0], source.suffix, tuple(flags))
    return found


def check(main: Path, sources: list[Path], flags: tuple[str, ...]) -> bool:
    main.write_text("".join(f'#include "{source}"\n' for source in sources))
    done = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}",
         f"--header-filter={OWN_FILES}", main, "--", *flags, "-Wno-error"],
        capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main(build: Path, files: list[Path]) -> bool:
    known = bundles_of_sources(build)
    bundles: dict[Bundle, list[Path]] = defaultdict(list)
    results = []
    for file in files:
        if file in known:
            bundles[known[file]].append(file)
        elif file.name.endswith(".bpf.c"):
            # CMake's database leaves out custom commands, so the build lists their flags apart.
            flags = tuple((build / "bpf_flags.txt").read_text().splitlines())
            bundles[Bundle(file.parent, file.name, ".c", flags)].append(file)
        else:
            print(f"{file}: no target compiles this file")
            results.append(False)

    largest_first = sorted(bundles.items(), key=lambda item: -len(item[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [pool.submit(check, build / f"bundle{number}{bundle.suffix}", sources, bundle.flags)
                  for number, (bundle, sources) in enumerate(largest_first)]
    return all(results + [one.result() for one in checks])


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))

"""How much a plain install holds."""

import tomllib
from importlib import metadata

from packaging.requirements import Requirement

from benchmarks.speed import report
from benchmarks.speed.bench import ROOT, Bench

LARGEST = 4


async def measure(bench: Bench) -> None:
    sizes = _installed(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    own = (path for path in (ROOT / "observable_agent").rglob("*") if path.is_file() and path.suffix != ".pyc")
    sizes["observable-agent"] = sum(path.stat().st_size for path in own)
    named = [*sorted(sizes, key=sizes.__getitem__, reverse=True)[:LARGEST], "observable-agent"]
    report.table(
        "Size",
        ["", "Measured"],
        [
            [f"A plain install, without bytecode: {len(sizes)} packages", report.size(sum(sizes.values()))],
            *([f"of which {name}", report.size(sizes[name])] for name in named),
        ],
    )


def _installed(requirements: list[str]) -> dict[str, int]:
    """The bytes of each package that these requirements bring, read from the environment that is running."""
    sizes: dict[str, int] = {}
    wanted, seen = list(map(Requirement, requirements)), set[Requirement]()
    while wanted:
        if (requirement := wanted.pop()) in seen:
            continue
        seen.add(requirement)
        package = metadata.distribution(requirement.name)
        sizes[package.name] = sum(file.size or 0 for file in package.files or () if file.suffix != ".pyc")
        for needed in map(Requirement, package.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": one}) for one in ("", *requirement.extras)):
                wanted.append(needed)
    return sizes

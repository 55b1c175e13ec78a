"""Unpacks a conda-forge package: conda.py SPEC PLATFORM FOLDER.

With the platform "here", it is for this machine and comes with its dependencies.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, Subdir, VirtualPackage, install, solve


async def unpack(spec: str, platform: str, folder: Path) -> None:
    """Installs the newest build that matches `spec` for `platform` into `folder`."""
    if platform == "here":
        solved = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
        await install(solved, folder, show_progress=False)
        return
    subdirs = [Subdir(platform), Subdir("noarch")]
    found = await Gateway().query(["conda-forge"], subdirs, [spec], recursive=False)
    records = [record for subdir in found for record in subdir]
    if not records:
        sys.exit(f"conda-forge has no {spec} for {platform}")
    newest = max(records, key=lambda record: record.build_number)
    await install([newest], folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(unpack(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)

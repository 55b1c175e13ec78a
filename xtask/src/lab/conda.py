"""Unpacks one conda-forge package, without its dependencies: conda.py SPEC PLATFORM FOLDER."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, Subdir, install


async def unpack(spec: str, platform: str, folder: Path) -> None:
    """Installs the newest build that matches `spec` for `platform` into `folder`."""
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

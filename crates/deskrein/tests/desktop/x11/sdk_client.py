"""Writes a line in Mousepad and saves it through the Save dialog, on the official MCP SDK.

Usage: sdk_client.py DESKREIN FILE LINE
"""

import asyncio
import os
import re
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def call(client: Client, tool: str, **arguments: object) -> str:
    """Calls a tool, prints the exchange, and returns the text of a success."""
    result = await client.call_tool(tool, arguments)
    text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
    print(f"> {tool} {arguments}\n{text}")
    assert not result.is_error, f"{tool} failed"
    return text


def ref_of(element: str, text: str) -> str:
    """The ref on the first line that shows this element."""
    found = re.search(rf"{element}.*?(@e\d+)", text)
    assert found, f"no {element} in the result"
    return found[1]


async def main(deskrein: str, file: str, line: str) -> None:
    """Does the job as an agent would, from each result to the next call."""
    server = StdioServerParameters(command=deskrein, args=["serve"], env=dict(os.environ))
    async with Client(server, read_timeout_seconds=40) as client:
        assert "Snapshot" in [tool.name for tool in (await client.list_tools()).tools]
        await call(client, "App", name="Mousepad")
        editor = ref_of("textbox", await call(client, "Snapshot"))
        await call(client, "Type", ref=editor, text=line)
        dialog = await call(client, "Shortcut", shortcut="ctrl+s", expect="window_title:Save As")
        await call(client, "Type", ref=ref_of("textbox", dialog), text=file, clear=True)
        saved = f"window_title:{Path(file).name}"
        await call(client, "Click", name="Save", role="button", expect=saved)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

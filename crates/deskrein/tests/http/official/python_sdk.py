"""Signs in by OAuth and fills in the fixture's form, on the official MCP SDK.

Usage: python_sdk.py URL KEY NAME
"""

import asyncio
import html
import re
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.sse import sse_client
from mcp.types import TextContent


async def consent(url: str, key: str) -> None:
    """Does what the owner and their browser would: sends the page's form, with the key."""
    async with httpx2.AsyncClient(follow_redirects=True, timeout=40) as browser:
        page = (await browser.get(url)).raise_for_status()
        request = re.findall(r'name="request" value="([^"]*)"', page.text)[0]
        form = dict.fromkeys(re.findall(r'type="checkbox" name="(\w+)"', page.text), "on")
        form |= {"request": html.unescape(request), "key": key, "decision": "allow"}
        (await browser.post(page.url.join("consent"), data=form)).raise_for_status()


async def call(client: Client, tool: str, **arguments: object) -> str:
    """Calls a tool and returns the text of a success."""
    result = await client.call_tool(tool, arguments)
    text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
    assert not result.is_error, f"{tool} failed: {text}"
    return text


async def main(url: str, key: str, name: str) -> None:
    """Types by a ref from an earlier request, then sends the form over the old transport."""
    async with asyncio.TaskGroup() as browsers:

        async def open_url(page: str) -> None:
            browsers.create_task(consent(page, key))

        auth = BrowserAuth("Python SDK", open_url=open_url)
        async with Client(url, auth=auth, read_timeout_seconds=40) as client:
            assert client.protocol_version == "2026-07-28", client.protocol_version
            field = re.findall(r'textbox "Name" (@e\d+)', await call(client, "Snapshot"))[0]
            await call(client, "Type", ref=field, text=name)

    old = sse_client(url.replace("/mcp", "/sse"), headers={"Authorization": f"Bearer {key}"})
    async with Client(old, mode="legacy", read_timeout_seconds=40) as client:
        assert "Order sent" in await call(client, "Click", name="Send")


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 120))

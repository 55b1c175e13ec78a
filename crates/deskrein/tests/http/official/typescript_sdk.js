"use strict";
// Signs in by OAuth, with the consent page in Chromium, and fills in the fixture's form, on the
// official MCP SDK. Usage: typescript_sdk.js URL KEY NAME

const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const sdk = require("@modelcontextprotocol/client");
const { Chromium } = require("./chromium.js");

const [url, key, name] = process.argv.slice(2);

/** Plays the owner, who allows less than is asked for and first mistypes the key. */
async function consent(browser, address) {
  await browser.go(address);
  await browser.until(`document.querySelector("h1")?.innerText.includes("TypeScript SDK")`);
  await browser.click("[name=system]");
  await browser.click("[name=browser]");
  await browser.click("#key");
  await browser.type("not the key");
  await browser.click("[value=allow]");
  await browser.until(`document.querySelector("[role=alert]")?.innerText === "That is not the key."`);
  await browser.click("#key");
  await browser.type(key);
  await browser.pressEnter();
}

async function call(client, tool, parameters) {
  const result = await client.callTool({ name: tool, arguments: parameters });
  assert(!result.isError, result.content[0].text);
  return result.content[0].text;
}

async function main() {
  const callback = http.createServer((_, response) => response.end("Signed in."));
  await once(callback.listen(0, "127.0.0.1"), "listening");
  const redirectUrl = `http://127.0.0.1:${callback.address().port}/done`;
  const [returned, browser, kept] = [once(callback, "request"), await Chromium.start(), {}];
  const keep = (what) => (value) => void Object.assign(kept, { [what]: value });
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: (address) => consent(browser, address.href),
  };
  const transport = () => new sdk.StreamableHTTPClientTransport(new URL(url), { authProvider });
  const [client, first] = [new sdk.Client({ name: "typescript-sdk", version: "1" }), transport()];
  await assert.rejects(client.connect(first), sdk.UnauthorizedError);
  await first.finishAuth(new URL((await returned)[0].url, redirectUrl).searchParams);
  await browser.close();

  await client.connect(transport());
  const [, field] = (await call(client, "Snapshot", {})).match(/textbox "Name" (@e\d+)/);
  await call(client, "Type", { ref: field, text: name });
  // As if the token had expired: the SDK must refresh it and go on in the same session.
  const before = kept.tokens.refresh_token;
  kept.tokens.access_token = "dra_expired";
  assert.match(await call(client, "Click", { name: "Send" }), /Order sent/);
  assert.notEqual(kept.tokens.refresh_token, before);
  await client.close();
}

setTimeout(() => assert.fail("time ran out"), 120_000);
main().then(() => process.exit(0));

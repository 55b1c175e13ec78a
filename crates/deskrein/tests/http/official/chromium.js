"use strict";
// A headless Chromium, driven over its debugging pipe. It ends when the pipe closes.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { setTimeout: pause } = require("node:timers/promises");

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--ignore-certificate-errors",
  "--password-store=basic",
  "--window-size=800,900",
  `--user-data-dir=${process.env.HOME}/consent-profile`,
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

class Chromium {
  #child = spawn("chromium", FLAGS, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
  #waiting = [];
  #session;

  static async start() {
    const browser = new Chromium();
    let unread = "";
    browser.#child.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages.map((json) => JSON.parse(json))) {
        browser.#waiting[message.id]?.(message);
      }
    });
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    const attached = await browser.send("Target.attachToTarget", { targetId, flatten: true });
    browser.#session = attached.sessionId;
    return browser;
  }

  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      const id = this.#waiting.length;
      this.#waiting.push(({ result, error }) => (error ? reject(error) : resolve(result)));
      const message = JSON.stringify({ id, method, params, sessionId: this.#session });
      this.#child.stdio[3].write(`${message}\0`);
    });
  }

  go(url) {
    return this.send("Page.navigate", { url });
  }

  /** The first true value of `condition` on a page that has loaded. */
  async until(condition) {
    const expression = `document.readyState === "complete" && (${condition})`;
    for (;;) {
      // Between two pages there is nothing to evaluate in.
      const asked = this.send("Runtime.evaluate", { expression, returnByValue: true });
      const value = (await asked.catch(() => ({}))).result?.value;
      if (value) return value;
      await pause(20);
    }
  }

  async click(selector) {
    const element = `document.querySelector(${JSON.stringify(selector)})`;
    const box = await this.until(`${element}?.getBoundingClientRect().toJSON()`);
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    for (const type of ["mousePressed", "mouseReleased"]) {
      await this.send("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount: 1 });
    }
  }

  type(text) {
    return this.send("Input.insertText", { text });
  }

  pressEnter() {
    const key = { type: "keyDown", key: "Enter", text: "\r", windowsVirtualKeyCode: 13 };
    return this.send("Input.dispatchKeyEvent", key);
  }

  close() {
    this.#child.stdio[3].end();
    return once(this.#child, "exit");
  }
}

module.exports = { Chromium };

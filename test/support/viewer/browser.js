import { once } from 'node:events';
import { chromium } from 'playwright-core';

/** Disables GPU emulation, which Chromium would use on a machine without a GPU and which is slow. */
export function launchChromium() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--disable-gpu'],
  });
}

/** Opens a page that fails test `t` on a script error or a content security policy violation. */
export async function openPage(t, browser, url, { before, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  t.teardown(() => context.close());
  const page = await context.newPage();
  page.on('pageerror', (error) => t.fail(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && t.fail(message.text()));
  if (before) await page.addInitScript(before);
  await page.goto(url);
  return page;
}

/** Resolves to the URL printed on `stream`. */
export async function readPrintedUrl(stream) {
  for (;;) {
    const url = /http:\S+/.exec(await once(stream, 'data'));
    if (url) return url[0];
  }
}

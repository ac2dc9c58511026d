// Shared HTML helpers. Pages load no external resource, so a saved page opens offline.
import { createHash } from 'node:crypto';

/** Each color has a contrast of at least 4.5:1 with the page and with `--panel`, in both schemes. */
const STYLE = `
:root { color-scheme: light dark; --rule: #8884; --panel: #8881;
  --none: #5c6066; --a: #9c4a00; --b: #1a5cbd; --good: #146c39; --bad: #b32828 }
@media (prefers-color-scheme: dark) {
  :root { --none: #aab0b7; --a: #f0a455; --b: #82b6ff; --good: #62d08f; --bad: #ff9191 }
}
html { background: Canvas }
a { color: var(--b) } :focus-visible { outline: 2px solid var(--b); outline-offset: 2px }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere }
small { color: var(--none) }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--rule) }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere }`;

/** For pages with buttons. A badge takes its colour from `--tone`. */
export const CONTROLS_STYLE = `
[hidden] { display: none !important }
button, select, input[type=number] { font: inherit; font-size: .85rem; color: inherit; background: Canvas; padding: .25rem .7rem;
  border: 1px solid var(--rule); border-radius: 6px }
button { cursor: pointer; white-space: nowrap } button:hover { border-color: var(--b) }
button:disabled { opacity: .4; cursor: default }
button[aria-pressed=true] { color: Canvas; background: var(--b); border-color: var(--b) }
.badge { padding: .12rem .6rem; border-radius: 1rem; font-size: .75rem; font-weight: 600; color: Canvas;
  background: var(--tone, var(--none)); white-space: nowrap }`;

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The cells are HTML. */
export function renderTable(headers: string[], rows: string[][]): string {
  const renderRow = (tag: string, cells: string[]) =>
    `<tr>${cells.map((cell) => `<${tag}>${cell}</${tag}>`).join('')}</tr>`;
  const body = rows.map((cells) => renderRow('td', cells)).join('\n');
  return `<table>\n<thead>${renderRow('th', headers)}</thead>\n<tbody>\n${body}\n</tbody>\n</table>`;
}

/** Embeds `value` as JSON. `<` is escaped, so that no string can close the element. */
export function renderJsonElement(id: string, value: unknown): string {
  return `<script type="application/json" id="${id}">${JSON.stringify(value).replaceAll('<', '\\u003c')}</script>`;
}

export interface PageOptions {
  /** A module's source. No other inline script may run. */
  script?: string;
  /** Additional Content-Security-Policy directives. */
  allow?: string[];
}

/** `title` is text, `style` CSS and `body` HTML. */
export function renderPage(title: string, style: string, body: string, options: PageOptions = {}): string {
  const { script, allow = [] } = options;
  const scripts = script
    ? [`script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`]
    : [];
  const policy = ["default-src 'none'", "style-src 'unsafe-inline'", ...scripts, ...allow];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${STYLE}${style}</style>
${body}${script ? `\n<script type="module">${script}</script>` : ''}
</html>
`;
}

// The live view's page, and the allowlist of its scripts.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { MjgymError } from '../../common/errors.js';
import { getPackagePath } from '../../common/paths.js';
import { CONTROLS_STYLE, renderPage } from '../../eval/report/page.js';
import type { Handler } from '../server.js';

const SCRIPTS = /^\/(viewer\/live\/(browser\/[a-z]+|protocol)|eval\/report\/browser\/dom)\.js$/;

const STYLE = `${CONTROLS_STYLE}
:root { color-scheme: dark; --none: #939bab; --b: #4c93f0; --panel: #1b1f27; background: #101318; color: #e8ebf0 }
body { box-sizing: border-box; max-width: none; height: 100vh; min-height: 36rem; margin: 0; padding: .75rem 1rem; display: grid; gap: .7rem;
  grid-template: 'top top' auto 'main side' minmax(0, 1fr) 'plots side' 12.5rem / minmax(0, 1fr) 21rem }
button, select, input[type=number] { background: var(--panel) }
header { grid-area: top; display: flex; flex-wrap: wrap; gap: .4rem .8rem; align-items: center }
h1 { font-size: 1.2rem; margin: 0; max-width: 18rem; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
h2 { font-size: .8rem; font-weight: 600; margin: 0; color: var(--none) }
#instruction { flex: 1 1 8rem; min-width: 0; color: var(--none); white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
header form, header span { display: flex; gap: .4rem; align-items: center } #instruction { display: block }
label { font-size: .8rem; color: var(--none) } input[type=number] { width: 4.2rem; color: #e8ebf0; padding-right: .2rem }
#pause { width: 4.5rem }
figure { margin: 0; position: relative; overflow: hidden; border-radius: 8px; background: var(--panel) }
canvas.picture { display: block; width: 100%; height: 100%; object-fit: contain }
figcaption, #status, #hint { position: absolute; padding: .15rem .55rem; border-radius: 5px; font-size: .75rem; background: #111d }
figcaption { left: .4rem; top: .4rem }
#main { grid-area: main; touch-action: none }
#main.orbit canvas { object-fit: cover; cursor: grab }
#status { left: .6rem; top: .6rem; max-width: 90%; padding: .3rem .6rem .3rem .35rem; font-size: .85rem; font-variant-numeric: tabular-nums }
#status .badge { margin-right: .5rem; white-space: normal }
#hint { right: .6rem; bottom: .6rem; color: #ccd; pointer-events: none }
.playing { --tone: #2f7de1 } .success { --tone: var(--good) } .ended { --tone: var(--bad) } .paused { --tone: #667 }
aside { grid-area: side; display: flex; flex-direction: column; gap: .7rem; min-height: 0 }
#cameras { display: grid; gap: .5rem; flex: none } #cameras:has(> :nth-child(2)) { grid-template-columns: 1fr 1fr } #cameras:empty { display: none }
section { background: var(--panel); border-radius: 8px; padding: .55rem .75rem; min-width: 0 }
#actions { flex: 1; overflow-y: auto; scrollbar-width: thin } #actions p { margin: .6rem 0 0; line-height: 1.35 }
#controls { display: grid; grid-template-columns: auto fit-content(9.5rem) minmax(3rem, 1fr) 2.5rem; gap: .45rem .45rem; align-items: center;
  margin-top: .5rem; font-size: .78rem }
#controls label { overflow-wrap: anywhere; line-height: 1.15; color: inherit; font-size: inherit }
#controls input { width: 100%; margin: 0; accent-color: var(--b) } #controls input[readonly] { pointer-events: none }
output { text-align: right; font-variant-numeric: tabular-nums; color: var(--none) }
kbd { display: inline-block; min-width: .8rem; padding: 0 .2rem; margin-right: 2px; text-align: center; font-size: .7rem;
  border: 1px solid var(--rule); border-bottom-width: 2px; border-radius: 4px }
#plots { grid-area: plots; display: flex; gap: .7rem }
#plots section { flex: 1; display: grid; grid-template: auto minmax(0, 1fr) / minmax(0, 1fr) auto } #plots section + section { flex: 2 }
.plot { grid-area: 2 / 1; overflow: hidden }
.legend { grid-area: 1 / 2 / 3; max-width: 11rem; overflow: hidden auto; scrollbar-width: thin } .legend:not(:has(> :nth-child(2))) { display: none }
.legend label { display: block; white-space: nowrap; font-size: .75rem; cursor: pointer } .legend input { vertical-align: -.2em }
@media (max-width: 50rem) { body { height: auto; grid-template: 'top' 'main' 60vw 'plots' 12rem 'side' / minmax(0, 1fr) } }`;

const BODY = `<header>
<h1>Connecting…</h1><span id="instruction"></span>
<span><button id="pause" title="P">Pause</button><button id="step" title="Full stop">Step</button>
<select id="speed" aria-label="Speed">${[0.1, 0.25, 0.5, 1, 2, 4].map((speed) => `<option value="${speed}">${speed}×</option>`).join('')}</select></span>
<form id="reset" hidden><label>Seed <input id="seed" type="number" min="0" max="${2 ** 52}" required></label>
<label>Episode <input id="episode" type="number" min="0" max="1000000000" required></label><button title="Enter">Reset</button></form>
<span id="verdicts" hidden><button id="keep" title="Enter">Save episode</button><button id="redo" title="Backspace">Redo</button><button id="stop">Finish</button></span>
</header>
<figure id="main"><canvas class="picture"></canvas><div id="status" hidden><span class="badge"></span><span></span></div>
<div id="hint" hidden>Drag to orbit · right-drag to pan · scroll to zoom · double-click to go back</div></figure>
<aside><div id="cameras"></div><section id="actions"><h2>Action</h2><div id="controls"></div><p><small></small></p></section></aside>
<div id="plots">${['Reward', 'State'].map((name) => `<section id="${name.toLowerCase()}"><h2>${name}</h2><div class="plot"></div><div class="legend"></div></section>`).join('')}</div>
<script src="uplot.js"></script>
<script type="module" src="viewer/live/browser/main.js"></script>`;

const readUplotFile = (name: string) =>
  readFile(createRequire(import.meta.url).resolve(`uplot/dist/${name}`), 'utf8');

export const serveLivePage: Handler = async ({ pathname }, _, response) => {
  const sendText = (type: string, text: string) =>
    void response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(text);
  if (pathname === '/') {
    const allow = ["script-src 'self'", "connect-src 'self'"];
    return sendText(
      'text/html',
      renderPage('mjgym view', STYLE + (await readUplotFile('uPlot.min.css')), BODY, { allow }),
    );
  }
  if (pathname === '/uplot.js') return sendText('text/javascript', await readUplotFile('uPlot.iife.min.js'));
  const script =
    SCRIPTS.test(pathname) && (await readFile(getPackagePath('dist', pathname), 'utf8').catch(() => ''));
  if (!script) throw new MjgymError('NOT_FOUND', 'There is no such page.');
  sendText('text/javascript', script);
};

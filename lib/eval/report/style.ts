import { CONTROLS_STYLE } from './page.js';

export const REPORT_STYLE = `${CONTROLS_STYLE}
header { display: flex; flex-wrap: wrap; gap: 1rem 2rem; justify-content: space-between; align-items: center }
h1 { font-size: 1.7rem; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1rem; margin: 1.75rem 0 .6rem }
.score { display: flex; gap: 1rem; align-items: center }
.score b { font-size: 3rem; line-height: 1; letter-spacing: -.03em; color: var(--b) }
.error { --tone: var(--a) } .failure { --tone: var(--bad) } .success { --tone: var(--good) } .finding { --tone: var(--b) }
td .error { color: var(--tone) }
aside { margin-top: 1rem; padding: .6rem 1rem; border-left: 4px solid var(--tone); border-radius: 4px;
  background: color-mix(in srgb, var(--tone) 10%, transparent) }
aside ul { margin: .2rem 0 0; padding-left: 1.2rem; white-space: pre-wrap; overflow-wrap: anywhere }

.overview { display: flex; flex-wrap: wrap; gap: 0 2.5rem; align-items: start }
.overview > :first-child { flex: 100 1 44rem; min-width: 0; overflow-x: auto }
table { font-size: .9rem }
th { color: var(--none); font-weight: 400; font-size: .8rem }
td { padding-block: .2rem }
tr > :first-child { min-width: 9rem }
table:not(.returns) tr > :nth-child(4) { width: 24%; min-width: 8rem; padding: 0 1rem }
td button { all: unset; display: flex; gap: .3rem; align-items: baseline; line-height: 1.25 }
td button:focus-visible { outline: 2px solid var(--b) } tr[data-task] { cursor: pointer }
td button small { flex: none; min-width: 1.2rem }
tr[data-task]:hover, tr.chosen { background: color-mix(in srgb, var(--b) 10%, transparent) }
.suite { font-weight: 600; background: var(--panel) } .suite small { font-weight: 400 }
.axis { display: flex; justify-content: space-between; margin: 0 -.7rem 0 -.3rem }
svg { display: block; width: 100%; height: 1.8rem; overflow: visible; fill: var(--b); border-right: 1px solid var(--rule);
  background: linear-gradient(90deg, #8883 1px, transparent 0) 0 0 / 25% 100% }
line { stroke: var(--b); stroke-opacity: .35; stroke-width: 6; stroke-linecap: round }
.suite svg { fill: currentColor } .suite line { stroke: currentColor }
summary { cursor: pointer; margin-top: .4rem; color: var(--none) }
pre { font-size: .8rem; white-space: pre-wrap; overflow-wrap: anywhere }
#first { flex: 1 1 22rem; max-width: 30rem; position: sticky; top: 0 }
#first div { display: flex; flex-wrap: wrap; gap: .3rem .5rem }
#first p { margin: 0; width: 100%; overflow-wrap: anywhere }
figure { margin: 0; flex: 1 1 10rem }
figure img { display: block; width: 100%; border-radius: 6px }
figcaption { font-size: .75rem; color: var(--none); overflow-wrap: anywhere }

nav { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin: .75rem 0 }
select { max-width: min(22rem, 100%) }
#outcomes, .pager { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center } .pager { margin-left: auto }
article { display: flex; flex-wrap: wrap; gap: .5rem 1rem; padding: .8rem; margin-bottom: .6rem; border-radius: 8px;
  background: var(--panel) }
article > div { flex: 1 1 20rem; min-width: 0; display: grid; grid-template-columns: minmax(0, 1fr); gap: .45rem; align-content: space-between }
video { height: 15rem; max-width: 100%; border-radius: 6px; background: #000 }
h3 { font-size: .95rem; margin: 0; overflow-wrap: anywhere } h3 small { font-weight: 400; margin-left: .5rem }
h3 .badge { margin-right: .6rem }
.strip { display: flex; gap: 3px }
.strip button { position: relative; min-width: 0; flex: 0 1 auto; padding: 0; border: 0; cursor: zoom-in }
.strip img { display: block; width: 100%; object-fit: cover; border-radius: 4px }
.strip small { position: absolute; left: 3px; bottom: 3px; padding: 0 .3rem; border-radius: 3px; font-size: .7rem;
  color: #fff; background: #000c }
dl { display: flex; flex-wrap: wrap; gap: 0 1.1rem; margin: 0; font-size: .8rem }
dl div { display: flex; gap: .35rem } dt { color: var(--none) } dd { margin: 0; font-variant-numeric: tabular-nums }
article p { margin: 0; max-height: 12rem; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere }
.command { display: flex; gap: .6rem; align-items: center }
.command code { flex: 1; min-width: 0; font-size: .72rem; color: var(--none); white-space: pre; overflow: hidden;
  text-overflow: ellipsis; user-select: all }
.command code:active, .command code:focus { white-space: pre-wrap; overflow-wrap: anywhere }
figure button { display: block; width: 100%; padding: 0; border: 0; cursor: zoom-in }
dialog { padding: .8rem; border: 1px solid var(--rule); border-radius: 8px } dialog::backdrop { background: #000a }
dialog img { display: block; width: min(80vw, 70vh); object-fit: cover } dialog nav { margin-bottom: 0 }

@media (max-width: 40rem) {
  body { margin-top: 1rem } h1 { font-size: 1.3rem } th, td { padding-inline: .3rem }
  table:not(.returns) tr > :is(:nth-child(4), :nth-child(6)) { display: none }
  tr > :first-child { min-width: 6rem } td small { white-space: normal }
  video { width: 100%; height: auto } .strip { flex-wrap: wrap } .strip button { flex: 0 0 calc(25% - 3px) }
  .command { flex-wrap: wrap } .command code { flex-basis: 100% }
}`;

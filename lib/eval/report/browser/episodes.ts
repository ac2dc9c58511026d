// The report's script: filters the episodes, and builds only the page of them that is shown.
import type { Outcome, ReportData, ReportEpisode } from '../data.js';
import { createElement, formatNumber, queryElement } from './dom.js';
import { showFrameDialog } from './frame-dialog.js';

const PAGE_SIZE = 20;
const FILTERS: [label: string, outcome?: Outcome][] = [
  ['All'],
  ['Errors', 'error'],
  ['Failures', 'failure'],
  ['Successes', 'success'],
];

const { seed, tasks, episodes }: ReportData = JSON.parse(queryElement('#data').textContent);
const taskRows = [...document.querySelectorAll<HTMLElement>('tr[data-task]')];
const taskMenu = queryElement<HTMLSelectElement>('#task');
/** `task` is -1 when every task is selected. */
const selection = { task: -1, outcome: undefined as Outcome | undefined, page: 0 };

/** The JPEG stacks the frames vertically, and each cell crops one of them. */
function createFilmstrip({ url, steps }: { url: string; steps: number[] }): HTMLElement {
  const images = steps.map((step) => createElement('img', { src: url, alt: `Step ${step}` }));
  const cells = images.map((image, index) => {
    const properties = { hidden: true, onclick: () => showFrameDialog(images, index) };
    const cell = createElement('button', properties, image, createElement('small', {}, String(steps[index])));
    image.onload = () => {
      image.style.aspectRatio = `${image.naturalWidth * steps.length} / ${image.naturalHeight}`;
      image.style.objectPosition = `0 ${(100 * index) / Math.max(1, steps.length - 1)}%`;
      cell.hidden = false;
    };
    return cell;
  });
  return createElement('div', { className: 'strip' }, ...cells);
}

function createVideo(src: string): HTMLElement {
  const player = createElement('video', {
    src,
    controls: true,
    muted: true,
    loop: true,
    preload: 'metadata',
  });
  player.onerror = () =>
    player.replaceWith(createElement('small', {}, 'No video: videos/ is not beside this report.'));
  return player;
}

function createCommandLine(command: string): HTMLElement {
  const code = createElement('code', { tabIndex: 0 }, command);
  const button = createElement('button', {}, 'Copy rerun command');
  button.onclick = async () => {
    getSelection()?.selectAllChildren(code); // fallback if clipboard access is denied
    await navigator.clipboard.writeText(command);
    button.textContent = 'Copied';
  };
  return createElement('div', { className: 'command' }, code, button);
}

function explainMissingVideo(taskIndex: number): string {
  if (!tasks[taskIndex].firstFrames) return 'No video: this run saved no camera images of this task.';
  return `No video: ${queryElement('#episodes').dataset.videoLimit}. The rerun command renders it.`;
}

function createEpisodeCard([taskIndex, episode, outcome, steps, values, media]: ReportEpisode): HTMLElement {
  const { label, command, metricNames } = tasks[taskIndex];
  const createMetric = (name: string, value: number | null) =>
    createElement('div', {}, createElement('dt', {}, name), createElement('dd', {}, formatNumber(value)));
  const details = createElement(
    'div',
    {},
    createElement(
      'h3',
      {},
      createElement('span', { className: 'badge' }, outcome),
      label,
      createElement('small', {}, `episode ${episode} · seed ${seed + episode} · ${steps} steps`),
    ),
    media?.strip && createFilmstrip(media.strip),
    typeof values === 'string'
      ? createElement('p', {}, values)
      : createElement(
          'dl',
          {},
          ...['return', 'best reward', ...metricNames].map((name, index) =>
            createMetric(name, values[index]),
          ),
        ),
    !media?.video &&
      (outcome === 'failure' || outcome === 'error') &&
      createElement('small', {}, explainMissingVideo(taskIndex)),
    createCommandLine(`${command} '--eval.episodes=[${episode}]'`),
  );
  return createElement('article', { className: outcome }, media?.video && createVideo(media.video), details);
}

function showFirstFrames(taskIndex: number): void {
  const { label, instruction, firstFrames } = tasks[taskIndex];
  if (!firstFrames) return;
  const images = firstFrames.cameras.map(({ key, url }) => createElement('img', { src: url, alt: key }));
  const figures = images.map((image, index) => {
    const caption = createElement('figcaption', {}, image.alt);
    image.onload = () => caption.append(` · ${image.naturalHeight} × ${image.naturalWidth} · lossless`);
    return createElement(
      'figure',
      {},
      createElement('button', { onclick: () => showFrameDialog(images, index) }, image),
      caption,
    );
  });
  const source = createElement('small', {}, `${label}, episode ${firstFrames.episode}`);
  queryElement('#first div').replaceChildren(
    ...figures,
    createElement('p', {}, instruction && `“${instruction}”`, createElement('br'), source),
  );
  queryElement('#first').hidden = false;
}

function createSelectionButton(
  label: string,
  change: Partial<typeof selection>,
  state: Partial<HTMLButtonElement>,
) {
  const button = createElement('button', state, label);
  button.onclick = () => {
    // The update replaces this button, so the focus moves to its replacement, or to the first enabled one.
    const group = button.parentElement as HTMLElement;
    const position = [...group.children].indexOf(button);
    updateSelection(change);
    const candidates = [group.children[position], ...group.querySelectorAll('button')] as HTMLButtonElement[];
    candidates.find(({ disabled }) => !disabled)?.focus({ preventScroll: true });
  };
  return button;
}

function updateSelection(change: Partial<typeof selection>): void {
  const { task, outcome, page } = Object.assign(selection, { page: 0 }, change);
  const taskEpisodes = episodes.filter(([taskIndex]) => task < 0 || taskIndex === task);
  const filterByOutcome = (expectedOutcome?: Outcome) =>
    taskEpisodes.filter((item) => !expectedOutcome || item[2] === expectedOutcome);
  const filteredEpisodes = filterByOutcome(outcome);
  const [first, end] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, filteredEpisodes.length)];
  const formatCount = (value: number) => value.toLocaleString('en-US');

  const filters = FILTERS.map(([label, item]) => {
    const { length } = filterByOutcome(item);
    const state = { ariaPressed: String(item === outcome), hidden: length === 0 && item !== outcome };
    return createSelectionButton(`${label} ${formatCount(length)}`, { outcome: item }, state);
  });
  queryElement('#outcomes').replaceChildren(...filters);
  for (const pager of document.querySelectorAll('.pager'))
    pager.replaceChildren(
      createElement(
        'small',
        {},
        `${formatCount(Math.min(first + 1, end))} to ${formatCount(end)} of ${formatCount(filteredEpisodes.length)}`,
      ),
      createSelectionButton('Previous', { page: page - 1 }, { disabled: page === 0 }),
      createSelectionButton('Next', { page: page + 1 }, { disabled: end === filteredEpisodes.length }),
    );
  queryElement('#list').replaceChildren(...filteredEpisodes.slice(first, end).map(createEpisodeCard));
  if ('page' in change) queryElement('#episodes').scrollIntoView();
  taskMenu.value = String(task);
  for (const row of taskRows) row.classList.toggle('chosen', row.dataset.task === String(task));
  if (task >= 0) showFirstFrames(task);
}

taskMenu.append(
  new Option('Every task', '-1'),
  ...tasks.map(({ label }, index) => new Option(label, String(index))),
);
taskMenu.onchange = () => updateSelection({ task: Number(taskMenu.value) });
for (const row of taskRows) {
  const task = Number(row.dataset.task);
  row.onclick = () => updateSelection({ task: task === selection.task ? -1 : task });
}
const firstTaskWithFrames = taskRows
  .map((row) => Number(row.dataset.task))
  .find((task) => tasks[task].firstFrames);
if (firstTaskWithFrames !== undefined) showFirstFrames(firstTaskWithFrames);
updateSelection({});
// Only `mjgym view` has a run list to link to.
queryElement('#back').hidden = !(location.protocol === 'http:' && location.pathname.startsWith('/files/'));

// An append-only file of finished work: a header line, then one JSON line for each entry.

import {
  appendFileSync,
  closeSync,
  existsSync,
  fdatasyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { MjgymError } from '../../common/errors.js';
import { diffJson, formatDifferences } from '../../common/json-diff.js';
import { redactStrings, registerEnvironmentSecrets } from '../../common/secrets.js';
import { decodeText } from '../../common/text.js';
import { lockForWriting } from '../../common/writer-lock.js';

const VERSION = 1;
const NEWLINE = 10;
/** A killed process loses no entry. A power failure loses unflushed entries, which a resume runs again. */
const FLUSH_INTERVAL_MS = 1000;

export interface JournalContents<Settings, Entry> {
  settings: Settings;
  entries: Entry[];
  /** The byte length of the complete lines. Any bytes after them are a partial write. */
  length: number;
}

/** `format` names the kind of journal, such as `mjgym-eval`. */
export function readJournal<Settings, Entry>(path: string, format: string): JournalContents<Settings, Entry> {
  const bytes = readFileSync(path);
  const length = bytes.lastIndexOf(NEWLINE) + 1;
  const lines = decodeText(bytes.subarray(0, length), path, 'BAD_JOURNAL').split('\n');
  const [header, ...entries] = lines.flatMap((line, index) => {
    try {
      return line.trim() === '' ? [] : [JSON.parse(line)];
    } catch {
      const hint = 'Delete that line; --resume then runs its work again.';
      throw new MjgymError(
        'BAD_JOURNAL',
        `Line ${index + 1} of ${path} is corrupt. ${index > 0 ? hint : ''}`,
      );
    }
  });
  if (header?.format !== format) throw new MjgymError('BAD_JOURNAL', `${path} is not an ${format} journal.`);
  if (header.version > VERSION)
    throw new MjgymError('BAD_JOURNAL', `${path} has version ${header.version}: upgrade mjgym to read it.`);
  return { settings: header.settings, entries, length };
}

export interface JournalOptions {
  format: string;
  /** The settings that determine the entries, as JSON. */
  settings: unknown;
  /** Whether to continue an existing journal. If false, one that has entries is an error. */
  resume: boolean;
  /** Lists the differences that prevent resuming. Default: every difference. */
  diffSettings?(saved: never, current: never): string[];
}

export class Journal<Entry> {
  /** The saved entries, then the appended ones. */
  readonly entries: Entry[];
  readonly #path: string;
  readonly #file: number;
  readonly #unlock: () => void;
  #flushedAt = performance.now();
  #failure: Error | undefined;

  constructor(path: string, { format, settings, resume, diffSettings = diffJson }: JournalOptions) {
    mkdirSync(dirname(path), { recursive: true });
    registerEnvironmentSecrets();
    this.#path = path;
    this.#unlock = lockForWriting(path);
    try {
      const header = JSON.stringify({ format, version: VERSION, settings });
      // A journal without entries is overwritten.
      const isEmpty = !existsSync(path) || readJournal(path, format).entries.length === 0;
      if (isEmpty) writeFileAtomic.sync(path, `${header}\n`);
      else if (!resume) throw createResultsExistError(dirname(path));

      const saved = readJournal<never, Entry>(path, format);
      const settingDifferences = isEmpty
        ? []
        : diffSettings(saved.settings, JSON.parse(header).settings as never);
      if (settingDifferences.length > 0) {
        throw new MjgymError(
          'SETTINGS_DIFFER',
          `${path} was made with other settings. Restore them, or choose another output directory. ` +
            `Differences (saved against current):${formatDifferences(settingDifferences)}`,
        );
      }
      this.entries = saved.entries;
      this.#file = openSync(path, 'a');
      ftruncateSync(this.#file, saved.length);
    } catch (error) {
      this.#unlock();
      throw error;
    }
  }

  append(entry: Entry): void {
    // A failed write may have left a partial line, which must stay last.
    if (this.#failure) throw this.#failure;
    const line = JSON.stringify(redactStrings(entry, 'message')); // an error message may contain an API key
    try {
      appendFileSync(this.#file, `${line}\n`);
      if (performance.now() - this.#flushedAt > FLUSH_INTERVAL_MS) this.#flush();
    } catch (cause) {
      const message = `Cannot write ${this.#path} (${(cause as Error).message}). Its entries are safe: resume later.`;
      this.#failure = new MjgymError('WRITE_FAILED', message, { cause });
      throw this.#failure;
    }
    this.entries.push(JSON.parse(line)); // matches what a resumed run parses
  }

  close(): void {
    try {
      if (!this.#failure) this.#flush();
    } finally {
      closeSync(this.#file);
      this.#unlock();
    }
  }

  #flush(): void {
    fdatasyncSync(this.#file);
    this.#flushedAt = performance.now();
  }
}

export function createResultsExistError(directory: string): MjgymError {
  return new MjgymError(
    'RESULTS_EXIST',
    `${directory} already holds results. Choose another output directory, or add --resume to finish that run.`,
  );
}

// The media step that follows an evaluation's episodes. On resume it also replaces missing or empty files.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ObserverFactory } from '../../rollout/observer.js';
import { createImageObserver } from '../report/images.js';
import { readSavedInfo } from '../results/eval-info.js';
import { type EpisodeResult, getEpisodeKey, type JournalEntry } from '../results/run-record.js';
import { getFileSize, getFilmstripPath, getVideoPath, resolveMedia } from './paths.js';
import { replayEpisodes } from './replay.js';
import { renderVideos, type VideoOptions } from './videos.js';

/** Removes the partial files of a killed run, and the videos of episodes with errors, which are rerun. */
export function removeStaleMedia(outputDir: string, results: Iterable<EpisodeResult>): void {
  for (const directory of ['videos', 'pictures'].map((name) => join(outputDir, name))) {
    if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) continue;
    for (const file of readdirSync(directory, { recursive: true, encoding: 'utf8' }))
      if (/episode_\d+\w*\.\w+\.\w+\.part$/.test(file)) rmSync(join(directory, file));
  }
  for (const result of results)
    if (result.error && getFileSize(outputDir, getVideoPath(result)))
      rmSync(join(outputDir, getVideoPath(result)));
}

/** Renders the images of earlier runs that are missing or empty, and updates those results' `pictures`. */
export async function restoreImages(results: readonly EpisodeResult[], options: VideoOptions): Promise<void> {
  const { outputDir } = options;
  const isDamaged = (result: EpisodeResult) =>
    result.pictures
      ? !resolveMedia(result, outputDir).pictures
      : getFileSize(outputDir, getFilmstripPath(result)) === 0;
  const damaged = new Map(
    results
      .filter((result) => result.score && isDamaged(result))
      .map((result) => [getEpisodeKey(result), result]),
  );
  const getPictures = (key: string) => damaged.get(key)?.pictures ?? { steps: [], cameras: undefined };
  const createObserver = createImageObserver({
    ...options,
    hasFilmstrip: (id) => getPictures(getEpisodeKey(id)).steps !== undefined,
    hasFirstFrames: (id) => getPictures(getEpisodeKey(id)).cameras !== undefined,
  });
  const createUpdatingObserver: ObserverFactory = (id, descriptor) => {
    const observer = createObserver(id, descriptor);
    const result = damaged.get(getEpisodeKey(id)) as EpisodeResult;
    return (
      observer && {
        ...observer,
        finish: async (outcome) => Object.assign(result, await observer.finish?.(outcome)),
      }
    );
  };
  await replayEpisodes([...damaged.values()], createUpdatingObserver, options);
}

/** Whether the saved results list exactly `videoCount` videos, and rendering them did not fail. */
function hasFinalVideos(outputDir: string, videoCount: number): boolean {
  const info = readSavedInfo(outputDir);
  return videoCount > 0 && info?.overall.video_paths.length === videoCount && !info.mjgym.videos_failed;
}

/** Resolves to false if a video could not be written. `isUnchanged` means that no episode ran in this process. */
export async function completeVideos(
  results: readonly JournalEntry[],
  isUnchanged: boolean,
  options: VideoOptions,
): Promise<boolean> {
  const { outputDir, nVideos } = options;
  if (nVideos === 0) return true;
  const resolved = results.map((result) => ({
    ...resolveMedia(result, outputDir),
    pictures: result.pictures,
  }));
  // Resuming a complete run must not spend the time budget again.
  if (
    isUnchanged &&
    nVideos === undefined &&
    hasFinalVideos(outputDir, resolved.filter(({ video }) => video).length)
  )
    return true;
  return renderVideos(
    resolved,
    results.reduce((sum, { seconds }) => sum + seconds, 0),
    options,
  );
}

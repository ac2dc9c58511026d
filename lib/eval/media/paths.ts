// Media paths, relative to the output directory. They derive from the episode id, never from journal or
// worker input.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Pictures } from '../report/data.js';
import { type EpisodeId, type EpisodeResult, getTaskKey } from '../results/run-record.js';

const MAX_DIRECTORY_NAME_LENGTH = 80; // characters, of up to 3 bytes each

/** A suite's name may be a whole file path. */
export function getTaskDirectoryName(episode: EpisodeId): string {
  return getTaskKey(episode)
    .replace(/[/\\:]/g, '_')
    .slice(-MAX_DIRECTORY_NAME_LENGTH);
}

/** LeRobot's layout. */
export function getVideoPath(episode: EpisodeId): string {
  return `videos/${getTaskDirectoryName(episode)}/eval_episode_${Number(episode.episode_ix)}.mp4`;
}

export function getFilmstripPath(episode: EpisodeId): string {
  return `pictures/${getTaskDirectoryName(episode)}/episode_${Number(episode.episode_ix)}.jpg`;
}

export function getFirstFramePath(episode: EpisodeId, camera: number): string {
  return getFilmstripPath(episode).replace(/\.jpg$/, `_camera_${camera}.png`);
}

/** An episode's first frames, then its filmstrip. */
export function getImagePaths(result: EpisodeId & { pictures?: Pictures }): string[] {
  const { cameras = [], steps } = result.pictures ?? {};
  return [
    ...cameras.map((_, index) => getFirstFramePath(result, index)),
    ...(steps ? [getFilmstripPath(result)] : []),
  ];
}

/** In bytes. Undefined if the path is not a file. */
export function getFileSize(directory: string, path: string): number | undefined {
  try {
    const stats = statSync(join(directory, path), { throwIfNoEntry: false });
    return stats?.isFile() ? stats.size : undefined;
  } catch {
    return undefined; // ENOTDIR
  }
}

/** Whether the result indicates that the episode's task has a camera. */
export function hasMedia({ actions, video, pictures }: EpisodeResult): boolean {
  return Boolean(actions ?? video ?? pictures);
}

/** The result with `video` and `pictures` set according to the non-empty files in `directory`. */
export function resolveMedia<Result extends EpisodeResult>(result: Result, directory: string): Result {
  const video = getVideoPath(result);
  const hasImages = getImagePaths(result).every((path) => getFileSize(directory, path));
  return {
    ...result,
    video: getFileSize(directory, video) ? video : undefined,
    pictures: hasImages ? result.pictures : undefined,
  };
}

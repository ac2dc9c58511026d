// Decodes all user-supplied text files.
import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type { MjgymErrorCode } from './error-codes.js';
import { MjgymError } from './errors.js';

export interface TextOptions {
  /**
   * A global pattern for the format's comments, which may be in any 8-bit encoding, since they are ignored.
   */
  commentPattern?: RegExp;
}

export const XML_COMMENT_PATTERN = /<!--[\s\S]*?(?:-->|$)/g;

/** NUL is valid UTF-8, but marks UTF-16 or a binary file. */
const isText = (bytes: Uint8Array) => !bytes.includes(0) && isUtf8(bytes);

/** Decodes UTF-8 and strips a BOM. Otherwise throws an error with `code` that names `path` and the line. */
export function decodeText(
  bytes: Buffer,
  path: string,
  code: MjgymErrorCode,
  { commentPattern }: TextOptions = {},
): string {
  if (!isText(bytes)) {
    // Latin-1 maps bytes to characters one to one.
    let text = bytes.toString('latin1');
    if (commentPattern) text = text.replace(commentPattern, (comment) => comment.replace(/[\x80-\xff]/g, ''));
    const lineIndex = text.split('\n').findIndex((line) => !isText(Buffer.from(line, 'latin1')));
    if (lineIndex >= 0)
      throw new MjgymError(code, `${path} is not UTF-8 text (line ${lineIndex + 1}). Save it as UTF-8.`);
  }
  return new TextDecoder().decode(bytes);
}

export function readTextFile(path: string, code: MjgymErrorCode, options?: TextOptions): string {
  return decodeText(readFileSync(path), path, code, options);
}

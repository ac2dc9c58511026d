// The syntax of BDDL: nested lists of lower-cased words, each with its line number.
import { MjgymError } from '../../common/errors.js';

const MAX_DEPTH = 32;

/** A position in a BDDL file. */
export interface SourceLocation {
  readonly file: string;
  readonly line: number;
}

export interface Word extends SourceLocation {
  readonly text: string;
}

export interface List extends SourceLocation {
  readonly items: Expression[];
}

export type Expression = Word | List;

export function createParseError({ file, line }: SourceLocation, message: string): MjgymError {
  return new MjgymError('INVALID_BDDL', `${file}:${line}: ${message}`);
}

/** The one list that makes up a file. */
export function parseExpression(text: string, file: string): List {
  const root: List = { file, line: 1, items: [] };
  const openLists = [root];
  const lines = text.split(/\r\n?|\n/);
  for (const [index, content] of lines.entries()) {
    const location = { file, line: index + 1 };
    const [code] = content.toLowerCase().split(';', 1);
    for (const token of code.match(/[()]|[^\s()]+/g) ?? []) {
      const { items } = openLists[openLists.length - 1];
      if (openLists.length === 1 && (items.length > 0 || token !== '(')) {
        const cause =
          items.length > 0 ? 'a ")" too many came before it' : 'the file must start with "(define"';
        throw createParseError(location, `"${token.slice(0, 40)}" is outside the definition: ${cause}.`);
      }
      if (token === ')') openLists.pop();
      else if (token !== '(') items.push({ ...location, text: token });
      else {
        const list: List = { ...location, items: [] };
        items.push(list);
        if (openLists.push(list) > MAX_DEPTH)
          throw createParseError(location, `Lists nest more than ${MAX_DEPTH} deep.`);
      }
    }
  }
  if (openLists.length > 1) {
    const list = findUnclosedList(openLists[openLists.length - 1]);
    const commentLineIndex = lines.findIndex(
      (content, index) => index >= list.line - 1 && /^[^;]*;[^(]*\)/.test(content),
    );
    const hint =
      commentLineIndex < 0
        ? ''
        : ` On line ${commentLineIndex + 1}, a ";" starts a comment, which hides the ")" after it.`;
    throw createParseError(list, `A "(" on this line is never closed.${hint}`);
  }
  if (root.items.length === 0) throw createParseError(root, 'The file is empty.');
  return root.items[0] as List;
}

/**
 * A list that lacks its ")" consumes its parent's ")", and so contains the sections that should follow it.
 */
function findUnclosedList(outermost: List): List {
  const isSection = (item: Expression) =>
    /^:(regions|fixtures|objects|obj_of_interest|init|goal)$/.test(getHead(item));
  const containsSection = (item: Expression): item is List => 'items' in item && item.items.some(isSection);
  return outermost.items.find(containsSection) ?? outermost;
}

/** The word that a list starts with, or ''. */
export function getHead(expression: Expression): string {
  const first = 'items' in expression ? expression.items[0] : undefined;
  return first && 'text' in first ? first.text : '';
}

export function expectList(expression: Expression, expected: string): List {
  if ('items' in expression) return expression;
  throw createParseError(expression, `Expected ${expected}; got "${expression.text}".`);
}

export function expectWord(expression: Expression, expected: string): Word {
  if ('text' in expression) return expression;
  throw createParseError(expression, `Expected ${expected}; got a list. Is a ")" missing before it?`);
}

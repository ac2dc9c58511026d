// DOM helpers. Strings become text nodes, never markup.

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string | undefined | false)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== undefined && child !== false));
  return element;
}

export function queryElement<Result extends HTMLElement = HTMLElement>(selector: string): Result {
  return document.querySelector(selector) as Result;
}

/** Formats with four significant digits, or with all integer digits of a large number. */
export function formatNumber(value: number | null): string {
  if (value === null) return '-';
  return Math.abs(value) >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
}

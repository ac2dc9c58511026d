// The generated parts of docs/performance.md. Each lies between `<!-- name: node SCRIPT ARGS -->` and `<!-- end -->`.

const BLOCK_PATTERN = /^(<!-- ([\w-]+): node (.+) -->)\n[\s\S]*?^<!-- end -->$/gm;

/** From each block's name to its script and arguments. */
export function listBlocks(page) {
  return new Map([...page.matchAll(BLOCK_PATTERN)].map(([, , name, command]) => [name, command]));
}

/** Returns the page with one block replaced by its script's output. */
export function fillBlock(page, name, stdout, seconds) {
  const source = `From \`npm run bench -- ${name}\`, which took ${seconds} s:`;
  return page.replace(BLOCK_PATTERN, (match, opening, blockName) =>
    blockName === name ? `${opening}\n${source}\n\n${stdout.trim()}\n<!-- end -->` : match,
  );
}
